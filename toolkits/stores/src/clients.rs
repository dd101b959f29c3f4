//! A client for each kind of store, from the environment and an input's `store` settings.

use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as S3};
use object_store::azure::{AzureConfigKey as Azure, MicrosoftAzureBuilder};
use object_store::{ClientConfigKey, ObjectStore, RetryConfig};
use serde_json::Value;
use twoport_core::{ConfigError, Store, StoreSettings};

use crate::bucket::Bucket;

/// Without credentials, object_store asks the cloud's metadata address, which elsewhere is a long
/// wait for an obscure error. So that has to be asked for.
const INSTANCE: &str = "instance_credentials";

/// A few quick tries. A chain waits out a longer outage itself, and must stay able to stop.
fn retries() -> RetryConfig {
    RetryConfig { max_retries: 3, retry_timeout: Duration::from_secs(15), ..RetryConfig::default() }
}

/// object_store's settings, and whether the machine's own credentials are to be used.
fn parsed<Key: FromStr>(
    settings: &StoreSettings,
) -> Result<(Vec<(Key, String)>, bool), ConfigError> {
    let own = settings.iter().filter(|(key, _)| *key != INSTANCE).map(|(key, value)| {
        let unknown = || format!("unknown key `{key}`; usual ones are `endpoint`, `region`, `account_name` and `{INSTANCE}`");
        let value = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        Ok((key.parse().map_err(|_| ConfigError::new(unknown()))?, value))
    });
    Ok((own.collect::<Result<_, _>>()?, settings.get(INSTANCE) == Some(&Value::Bool(true))))
}

fn is_on(value: Option<String>) -> bool {
    value.is_some_and(|value| {
        !value.is_empty() && !["false", "0", "no", "off"].contains(&&*value.to_lowercase())
    })
}

/// Who writes `http://` has said that it may be used.
fn is_plain(endpoint: Option<String>) -> bool {
    endpoint.is_some_and(|endpoint| endpoint.starts_with("http://"))
}

/// The client is made when it is first needed: a consumer loads the same pipeline, and has no credentials.
fn bucket<S: ObjectStore>(
    missing: Option<&'static str>,
    build: impl FnOnce() -> object_store::Result<S> + Send + 'static,
) -> Arc<dyn Store> {
    Arc::new(Bucket::new(Box::new(move || {
        if let Some(missing) = missing {
            return Err(format!(
                "there are no credentials; set {missing}, or the store's `{INSTANCE} = true` for the machine's own"
            ));
        }
        build().map(|store| Arc::new(store) as _).map_err(|error| error.to_string())
    })))
}

pub(crate) fn s3(name: &str, settings: &StoreSettings) -> Result<Arc<dyn Store>, ConfigError> {
    let (settings, is_instance) = parsed::<S3>(settings)?;
    let mut builder = AmazonS3Builder::from_env();
    for (key, value) in settings {
        // AWS_ENDPOINT_URL_S3 would otherwise win over the pipeline's own endpoint.
        builder =
            builder.with_config(if key == S3::Endpoint { S3::S3Endpoint } else { key }, value);
    }
    let has = |keys: &[S3]| keys.iter().all(|key| is_on(builder.get_config_value(key)));
    let ways: [&[S3]; 5] = [
        &[S3::AccessKeyId],
        &[S3::WebIdentityTokenFile, S3::RoleArn],
        &[S3::ContainerCredentialsRelativeUri],
        &[S3::ContainerCredentialsFullUri, S3::ContainerAuthorizationTokenFile],
        &[S3::SkipSignature],
    ];
    let missing = (!is_instance && !ways.into_iter().any(has))
        .then_some("AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
    if is_plain(
        builder.get_config_value(&S3::S3Endpoint).or(builder.get_config_value(&S3::Endpoint)),
    ) {
        builder = builder.with_config(S3::Client(ClientConfigKey::AllowHttp), "true");
    }
    let builder = builder.with_bucket_name(name).with_retry(retries());
    Ok(bucket(missing, || builder.build()))
}

pub(crate) fn azure(name: &str, settings: &StoreSettings) -> Result<Arc<dyn Store>, ConfigError> {
    let (settings, is_instance) = parsed::<Azure>(settings)?;
    let mut builder =
        settings.into_iter().fold(MicrosoftAzureBuilder::from_env(), |builder, (key, value)| {
            builder.with_config(key, value)
        });
    let has = |keys: &[Azure]| keys.iter().all(|key| is_on(builder.get_config_value(key)));
    let ways: [&[Azure]; 8] = [
        &[Azure::AccessKey],
        &[Azure::SasKey],
        &[Azure::Token],
        &[Azure::ClientId, Azure::AuthorityId, Azure::ClientSecret],
        &[Azure::ClientId, Azure::AuthorityId, Azure::FederatedTokenFile],
        &[Azure::UseAzureCli],
        &[Azure::UseEmulator],
        &[Azure::SkipSignature],
    ];
    let missing = (!is_instance && !ways.into_iter().any(has))
        .then_some("AZURE_STORAGE_ACCOUNT_NAME and AZURE_STORAGE_ACCOUNT_KEY");
    if is_plain(builder.get_config_value(&Azure::Endpoint)) {
        builder = builder.with_allow_http(true);
    }
    let builder = builder.with_container_name(name).with_retry(retries());
    Ok(bucket(missing, || builder.build()))
}
