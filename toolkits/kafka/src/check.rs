//! Mistakes in a pipeline's Kafka settings.

use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::KafkaError;
use rdkafka::producer::BaseProducer;
use rdkafka::types::RDKafkaConfRes;
use serde_json::Value;
use twoport_chain::{Encoding, OutputError, OutputOptions, Pipeline};
use twoport_core::{ConfigError, Mistakes, nearest};

use crate::client::{Settings, as_setting, new_config};
use crate::cluster::Cluster;
use crate::registry::SchemaRegistry;
use crate::topics::Topics;

/// The promise of exactly once rests on these, so a pipeline cannot set them.
const FIXED: &str = "acks request.required.acks allow.auto.create.topics auto.offset.reset bootstrap.servers \
    metadata.broker.list enable.auto.commit auto.commit.enable enable.idempotence enable.partition.eof group.id \
    group.protocol isolation.level transactional.id";

/// What a mistyped key is compared with. librdkafka has no call that lists its own.
const USUAL: &str = "security.protocol sasl.mechanism sasl.username sasl.password ssl.ca.location ssl.ca.pem \
    ssl.certificate.location ssl.key.location ssl.key.password ssl.keystore.location ssl.keystore.password \
    ssl.endpoint.identification.algorithm client.id compression.type linger.ms batch.size message.max.bytes \
    session.timeout.ms heartbeat.interval.ms transaction.timeout.ms partition.assignment.strategy";

/// Finds what is wrong with `output`'s settings for Kafka and the schema registry, and contacts neither.
pub fn check_settings(output: &OutputOptions) -> Result<(), ConfigError> {
    let mut mistakes = Mistakes::default();
    let sound = output.kafka.iter().filter_map(|(key, value)| mistakes.note(check_key(key, value)));
    if sound.count() == output.kafka.len() && !output.kafka.is_empty() {
        mistakes.note(check_together(output).map_err(|error| error.within("output.kafka")));
    }
    // librdkafka would take as many digits as there are.
    let ports = output
        .brokers
        .iter()
        .flat_map(|all| all.split(','))
        .filter_map(|each| each.rsplit_once(':'));
    for (_, port) in ports.filter(|(_, port)| {
        !port.ends_with(']') && !port.starts_with("//") && port.trim().parse::<u16>().is_err()
    }) {
        mistakes.add(ConfigError::new(format!("{port:?} is not a port")).within("output.brokers"));
    }
    match &output.schema_registry {
        Some(options) => drop(mistakes.note(SchemaRegistry::new(options))),
        None if output.encoding == Encoding::Avro => mistakes
            .add(ConfigError::new("avro needs a `schema_registry`").within("output.encoding")),
        None => {}
    }
    mistakes.or(Some(()))
}

/// An error never has the value, which may be a password.
fn check_key(key: &str, value: &Value) -> Result<(), ConfigError> {
    let text = as_setting(value);
    let why = match new_config().set(key, &text).create_native_config() {
        _ if FIXED.split(' ').any(|fixed| fixed == key) => {
            format!("`{key}` is set by Twoport, and cannot be changed")
        }
        _ if value.is_object() => {
            format!("`{key}`: put keys with dots in quotes, as in \"{key}.…\" = …")
        }
        Ok(_) => return Ok(()),
        Err(KafkaError::ClientConfig(RDKafkaConfRes::RD_KAFKA_CONF_UNKNOWN, why, ..)) => {
            match nearest(key, USUAL.split(' ')).filter(|_| why.starts_with("No such")) {
                Some(meant) => format!("unknown key `{key}`; did you mean `{meant}`?"),
                None => format!("`{key}`: {why}"),
            }
        }
        Err(KafkaError::ClientConfig(_, why, ..)) => {
            format!("`{key}`: {}", why.replace(&format!(" \"{text}\""), "").trim_end())
        }
        Err(_) => format!("`{key}` has a character that cannot be passed on"),
    };
    Err(ConfigError::new(why).within("output.kafka"))
}

/// A client that knows no broker connects to none, but reads its certificates.
fn check_together(output: &OutputOptions) -> Result<(), ConfigError> {
    let get = |key: &str| output.kafka.get(key).map(|value| as_setting(value).to_lowercase());
    let protocol = get("security.protocol").unwrap_or_default();
    let has = |prefix| output.kafka.keys().any(|key| key.starts_with(prefix));
    if has("sasl.") && !protocol.starts_with("sasl") {
        return Err(ConfigError::new(
            "`sasl.…` has no effect unless \"security.protocol\" is SASL_SSL or SASL_PLAINTEXT",
        ));
    } else if has("ssl.") && !protocol.ends_with("ssl") {
        return Err(ConfigError::new(
            "`ssl.…` has no effect unless \"security.protocol\" is SSL or SASL_SSL",
        ));
    } else if protocol.starts_with("sasl") && !has("sasl.mechanism") {
        return Err(ConfigError::new(
            "SASL needs a \"sasl.mechanism\": PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512",
        ));
    }
    let mut config = new_config();
    config.extend(output.kafka.iter().map(|(key, value)| (key.clone(), as_setting(value))));
    let made = config.set_log_level(RDKafkaLogLevel::Emerg).create::<BaseProducer>();
    // Dropping a producer takes a tenth of a second.
    made.map(|producer| drop(std::thread::spawn(|| drop(producer))))
        .map_err(|error| ConfigError::new(error.to_string()))
}

/// Tries the brokers and the schema registry, and changes nothing there. Gives the topics that `run` would create.
pub fn check_connection(pipeline: &Pipeline) -> Result<Vec<String>, ConfigError> {
    let mut mistakes = Mistakes::default();
    let at = |key| move |error: OutputError| ConfigError::new(error.to_string()).within(key);
    let missing = Settings::new(&pipeline.name, &pipeline.output)
        .and_then(|settings| Topics::missing(pipeline, &settings, &Cluster::new(&settings)?));
    let missing = mistakes.note(missing.map_err(at("output.brokers")));
    if let Some(Ok(registry)) = pipeline.output.schema_registry.as_ref().map(SchemaRegistry::new) {
        mistakes.note(registry.check().map_err(at("output.schema_registry")));
    }
    mistakes.or(missing)
}
