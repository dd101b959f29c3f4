//! A folder in one of the stores that `tests/stores` starts, behind a proxy that a test can watch and cut.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use futures::{StreamExt, stream};
use object_store::aws::AmazonS3Builder;
use object_store::azure::MicrosoftAzureBuilder;
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt};
use serde_json::{Value, json};

const ACCOUNT: &str = "twoport";
const SECRET: &str = "dHdvcG9ydC10ZXN0cw==";

/// What to do before a request for the middle of an object is passed on.
type Hook = Box<dyn FnOnce() + Send>;

#[derive(Default)]
pub struct Proxy {
    pub is_cut: AtomicBool,
    /// From the store.
    pub bytes: AtomicU64,
    hook: Mutex<Option<Hook>>,
}

#[derive(Clone)]
pub struct Bucket {
    pub scheme: &'static str,
    folder: String,
    /// Where the store is, and where its proxy.
    ports: (u16, u16),
    pub proxy: Arc<Proxy>,
}

impl Bucket {
    pub fn new(scheme: &'static str) -> Self {
        let port = std::env::var("STORES_PORT").map_or(18330, |port| port.parse().unwrap())
            + u16::from(scheme == "az");
        let (listener, proxy) =
            (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::<Proxy>::default());
        let (ports, shared) = ((port, listener.local_addr().unwrap().port()), proxy.clone());
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let server =
                    TcpStream::connect(("127.0.0.1", port)).expect("`tests/stores start` has run");
                for (from, to, is_answer) in [(&client, &server, false), (&server, &client, true)] {
                    let (from, to, proxy) =
                        (from.try_clone().unwrap(), to.try_clone().unwrap(), shared.clone());
                    std::thread::spawn(move || proxy.pass(from, to, is_answer));
                }
            }
        });
        Self { scheme, folder: format!("{:012x}", fastrand::u64(..1 << 48)), ports, proxy }
    }

    pub fn url(&self, name: &str) -> String {
        format!("{}://tests/{}/{name}", self.scheme, self.folder)
    }

    fn settings_at(&self, port: u16) -> Value {
        match self.scheme {
            "s3" => {
                json!({"endpoint": format!("http://127.0.0.1:{port}"), "access_key_id": ACCOUNT, "secret_access_key": SECRET})
            }
            _ => {
                json!({"endpoint": format!("http://127.0.0.1:{port}/{ACCOUNT}"), "account_name": ACCOUNT, "access_key": SECRET})
            }
        }
    }

    /// For an input's `store`, through the proxy.
    pub fn settings(&self) -> Value {
        self.settings_at(self.ports.1)
    }

    /// The same as flags of `read`.
    pub fn flags(&self) -> Vec<String> {
        self.settings()
            .as_object()
            .unwrap()
            .iter()
            .map(|(key, value)| format!("--store={key}={}", value.as_str().unwrap()))
            .collect()
    }

    pub fn put(&self, name: &str, bytes: impl Into<Vec<u8>>) {
        self.put_all(vec![(name.to_owned(), bytes.into())]);
    }

    pub fn put_all(&self, objects: Vec<(String, Vec<u8>)>) {
        let settings = self.settings_at(self.ports.0);
        let settings =
            settings.as_object().unwrap().iter().map(|(key, value)| (key, value.as_str().unwrap()));
        let store: Box<dyn ObjectStore> = match self.scheme {
            "s3" => {
                let builder = settings.fold(AmazonS3Builder::new(), |builder, (key, value)| {
                    builder.with_config(key.parse().unwrap(), value)
                });
                Box::new(builder.with_bucket_name("tests").with_allow_http(true).build().unwrap())
            }
            _ => {
                let builder = settings
                    .fold(MicrosoftAzureBuilder::new(), |builder, (key, value)| {
                        builder.with_config(key.parse().unwrap(), value)
                    });
                Box::new(
                    builder.with_container_name("tests").with_allow_http(true).build().unwrap(),
                )
            }
        };
        let put = async |(name, bytes): (String, Vec<u8>)| {
            store
                .put(&Path::parse(format!("{}/{name}", self.folder)).unwrap(), bytes.into())
                .await
                .unwrap();
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(stream::iter(objects).for_each_concurrent(8, put));
    }

    /// Runs `action` once, just before the store gets the first request for bytes from between 1 and 2 MiB on.
    pub fn in_mid_read(&self, action: impl FnOnce(Self) + Send + 'static) {
        let bucket = self.clone();
        *self.proxy.hook.lock().unwrap() = Some(Box::new(|| action(bucket)));
    }
}

impl Proxy {
    fn pass(&self, mut from: TcpStream, mut to: TcpStream, is_answer: bool) {
        let mut buffer = vec![0; 64 << 10];
        to.set_nodelay(true).unwrap();
        while let Ok(count @ 1..) = from.read(&mut buffer) {
            if is_answer {
                self.bytes.fetch_add(count as u64, Relaxed);
            } else if let Some(action) = self.hook.lock().unwrap().take_if(|_| {
                first_byte(&buffer[..count])
                    .is_some_and(|first| (1 << 20..=2 << 20).contains(&first))
            }) {
                action();
            }
            if self.is_cut.load(Relaxed) || to.write_all(&buffer[..count]).is_err() {
                break;
            }
        }
        let _ = (from.shutdown(Shutdown::Both), to.shutdown(Shutdown::Both));
    }
}

/// Of the range that `request` asks for.
fn first_byte(request: &[u8]) -> Option<u64> {
    String::from_utf8_lossy(request).split_once("bytes=")?.1.split_once('-')?.0.parse().ok()
}
