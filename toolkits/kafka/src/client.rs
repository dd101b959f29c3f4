//! What all of a pipeline's librdkafka clients share: settings, and the meaning of errors.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use rdkafka::config::FromClientConfigAndContext;
use rdkafka::consumer::ConsumerContext;
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::{ClientConfig, ClientContext};
use serde_json::Value;
use twoport_chain::{OutputError, OutputOptions};

use crate::check_settings;

/// How long a request may take before it counts as an outage.
pub(crate) const TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub(crate) struct Settings {
    pub brokers: String,
    /// The consumer group.
    pub name: String,
    users: Vec<(String, String)>,
}

impl Settings {
    pub fn new(name: &str, output: &OutputOptions) -> Result<Self, OutputError> {
        let brokers = output.brokers.clone().filter(|brokers| !brokers.trim().is_empty());
        let brokers = brokers.ok_or_else(|| refused("the pipeline names no `brokers`"))?;
        check_settings(output).map_err(refused)?;
        let users = output.kafka.iter().map(|(key, value)| (key.clone(), as_setting(value)));
        Ok(Self { brokers, name: name.to_owned(), users: users.collect() })
    }

    pub fn user(&self, key: &str) -> Option<&str> {
        self.users.iter().find(|(name, _)| name == key).map(|(_, value)| value.as_str())
    }

    /// A client with the settings `ours`, except where the pipeline has its own.
    pub fn create<C: ClientContext, T: FromClientConfigAndContext<C>>(
        &self,
        ours: &[(&str, &str)],
        context: C,
    ) -> Result<T, OutputError> {
        let mut config = new_config();
        let common = [
            ("bootstrap.servers", self.brokers.as_str()),
            ("client.id", "twoport"),
            // A topic that the broker made up would have the wrong settings: state would expire.
            ("allow.auto.create.topics", "false"),
            // Half of this passes between the first broker's answer and the connection to the next.
            ("reconnect.backoff.ms", "20"),
            ("reconnect.backoff.max.ms", "1000"),
            ("retry.backoff.ms", "20"),
            ("socket.nagle.disable", "true"),
        ];
        let users = self.users.iter().map(|(key, value)| (key.as_str(), value.as_str()));
        for (key, value) in common.into_iter().chain(ours.iter().copied()).chain(users) {
            config.set(key, value);
        }
        config.create_with_context(context).map_err(|error| {
            OutputError::Refused(match error {
                // Without the value, which may be a password.
                KafkaError::ClientConfig(_, why, key, _) => format!("output.kafka: `{key}`: {why}"),
                other => format!("output.kafka: {other}"),
            })
        })
    }

    /// A consumer of committed messages that commits nothing by itself.
    pub fn consumer<C: ConsumerContext>(
        &self,
        more: &[(&str, &str)],
        context: C,
    ) -> Result<rdkafka::consumer::BaseConsumer<C>, OutputError> {
        let ours = [
            ("group.id", self.name.as_str()),
            ("isolation.level", "read_committed"),
            ("enable.auto.commit", "false"),
            ("auto.offset.reset", "earliest"),
            ("fetch.wait.max.ms", "100"),
            ("fetch.queue.backoff.ms", "10"),
            ("fetch.error.backoff.ms", "100"),
            ("queued.max.messages.kbytes", "8192"),
        ];
        self.create(&[&ours, more].concat(), context)
    }
}

/// Every use of librdkafka begins here. If that library started OpenSSL, OpenSSL would free its locks at
/// exit, under clients that are still reconnecting.
pub(crate) fn new_config() -> ClientConfig {
    openssl_sys::init();
    ClientConfig::new()
}

pub(crate) fn as_setting(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

pub(crate) fn refused(why: impl std::fmt::Display) -> OutputError {
    OutputError::Refused(why.to_string())
}

/// Keeps the last thing that went wrong in the background, which often says more than a timeout does.
#[derive(Default)]
pub(crate) struct LastError(Mutex<Option<(Option<Code>, String)>>);

impl LastError {
    pub fn take(&self) -> Option<(Option<Code>, String)> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).take()
    }
}

impl ClientContext for LastError {
    fn error(&self, error: KafkaError, reason: &str) {
        let (code, mut last) =
            (error.rdkafka_error_code(), self.0.lock().unwrap_or_else(PoisonError::into_inner));
        // A refusal is followed by errors that only say that the connection has gone.
        let is_refusal = matches!(*last, Some((Some(Code::Authentication | Code::SSL), _)));
        if code != Some(Code::AllBrokersDown) && !is_refusal {
            *last = Some((code, reason.to_owned()));
        }
    }
}

impl ConsumerContext for LastError {}

/// Its code, and its words.
pub(crate) fn explain(error: &KafkaError) -> (Option<Code>, String) {
    match error {
        KafkaError::Transaction(error) => (Some(error.code()), error.string()),
        KafkaError::AdminOp(code) => (Some(*code), code.to_string()),
        error => (error.rdkafka_error_code(), error.to_string()),
    }
}

/// Sorts `error`, which happened on trying to `action`, by whether trying again can help.
pub(crate) fn classify(action: &str, error: &KafkaError) -> OutputError {
    let (code, detail) = explain(error);
    let message = format!("Kafka: cannot {action}: {detail}");
    match code {
        Some(
            Code::Authentication
            | Code::SaslAuthenticationFailed
            | Code::ClusterAuthorizationFailed
            | Code::GroupAuthorizationFailed
            | Code::TopicAuthorizationFailed
            | Code::TransactionalIdAuthorizationFailed
            | Code::InconsistentGroupProtocol
            | Code::InvalidRecord
            | Code::InvalidSessionTimeout
            | Code::InvalidTransactionTimeout
            | Code::UnsupportedVersion,
        ) => OutputError::Refused(message),
        _ => OutputError::Outage(message),
    }
}
