//! A prefix of an S3 bucket, behind blocking calls.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt};
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::path::Path as Key;
use object_store::{
    BackoffConfig, ClientConfigKey, Error as Failure, GetOptions, ObjectStore, ObjectStoreExt, PutMode, RetryConfig,
    UpdateVersion,
};
use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use serde::Serialize;
use tokio::sync::Semaphore;
use tokio::task::JoinHandle;

use super::aws;
use super::medium::{Listed, Medium};
use crate::error::{Error, Result, root_cause};
use crate::runtime::patience;

/// A worker that has started this many uploads waits for one to end.
const CONCURRENT_UPLOADS: usize = 16;
/// The most keys in one reply to a listing, or in one request to delete.
const PAGE: usize = 1000;
const LARGE_UPLOAD_BYTES: usize = 2 << 20;

static RUNTIME: LazyLock<tokio::runtime::Runtime> = LazyLock::new(|| {
    tokio::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        .enable_all()
        .build()
        .expect("the system can start threads")
});

/// Retries are not counted.
#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Traffic {
    pub requests: u64,
    pub bytes_down: u64,
    pub bytes_up: u64,
}

/// A file that changes, with the ETag of this version of it.
pub type Tagged = (String, Bytes);

pub struct Bucket {
    /// `s3://bucket/prefix`.
    pub url: String,
    /// `None` for Amazon's.
    pub endpoint: Option<String>,
    /// An error if the address or the environment is wrong.
    client: Result<([Arc<dyn ObjectStore>; 2], Key)>,
    /// The last version seen of each file that changes.
    seen: Mutex<HashMap<String, Tagged>>,
    uploads: Mutex<Vec<JoinHandle<Result<()>>>>,
    turns: Arc<Semaphore>,
    traffic: Mutex<Traffic>,
}

impl Bucket {
    /// `None` if the location is a folder.
    pub fn at(location: &Path) -> Option<Self> {
        let inside = location.to_str()?.strip_prefix("s3://")?.trim_end_matches('/');
        let url = format!("s3://{inside}");
        let builder = aws::configure();
        let endpoint = builder.as_ref().ok().and_then(aws::endpoint);
        let client = builder.and_then(|builder| {
            connect(builder, inside)
                .map_err(|cause| Error::usage(cause).hint("write s3://BUCKET/PREFIX, and check the AWS_ variables"))
        });
        Some(Self {
            client: client.map_err(|error| error.about(format!("cannot use {url}"))),
            url,
            endpoint,
            seen: Mutex::default(),
            uploads: Mutex::default(),
            turns: Semaphore::new(CONCURRENT_UPLOADS).into(),
            traffic: Mutex::default(),
        })
    }

    /// Since the last call.
    pub fn take_traffic(&self) -> Traffic {
        std::mem::take(&mut self.traffic.lock())
    }

    pub fn read_range(&self, name: &str, range: Range<u64>) -> Result<Option<Bytes>> {
        Ok(self.get(name, GetOptions { range: Some(range.into()), ..GetOptions::default() })?.map(|(_, bytes)| bytes))
    }

    /// The names of the files and folders directly under the prefix.
    pub fn top_level(&self) -> Result<Vec<String>> {
        let (client, prefix) = self.key("", 0)?;
        let found = RUNTIME
            .block_on(client.list_with_delimiter(Some(&prefix)))
            .map_err(|it| failed("list", self.url.as_ref(), it))?;
        let keys =
            found.objects.into_iter().map(|it| it.location).chain(found.common_prefixes).filter(|key| *key != prefix);
        Ok(keys.filter_map(|key| key.filename().map(String::from)).collect())
    }

    /// Downloads the file only if it is not the version that was last seen.
    pub fn read_tagged(&self, name: &str) -> Result<Option<Tagged>> {
        let found =
            self.get(name, GetOptions { if_none_match: self.last_seen(name).map(|it| it.0), ..GetOptions::default() })?;
        match &found {
            Some(tagged) => self.seen.lock().insert(name.into(), tagged.clone()),
            None => self.seen.lock().remove(name),
        };
        Ok(found)
    }

    pub fn last_seen(&self, name: &str) -> Option<Tagged> {
        self.seen.lock().get(name).cloned()
    }

    /// Writes the file if it still has this tag, or with none, if it does not exist. Returns whether it did.
    /// Some servers accept any tag for a file that is missing, so what is written this way must never be deleted.
    /// The content must be unique to this attempt, since that is how a write whose reply was lost is recognised.
    pub fn write_if(&self, name: &str, tag: Option<String>, bytes: Bytes) -> Result<bool> {
        let (client, key) = self.key(name, bytes.len())?;
        let e_tag = tag.clone();
        let mode =
            if tag.is_some() { PutMode::Update(UpdateVersion { e_tag, version: None }) } else { PutMode::Create };
        let failure = match RUNTIME.block_on(client.put_opts(&key, bytes.clone().into(), mode.into())) {
            Ok(reply) => {
                self.seen.lock().insert(name.into(), (reply.e_tag.unwrap_or_default(), bytes));
                return Ok(true);
            }
            Err(failure) => failure,
        };
        let unknown = |error: Error| error.about("the last write may or may not have been made");
        match self.read_tagged(name).map_err(unknown)? {
            Some((_, stored)) if stored == bytes => Ok(true),
            now if now.as_ref().map(|it| &it.0) != tag.as_ref() => Ok(false),
            _ => Err(failed("write", &self.place(name), failure)),
        }
    }

    /// [`Self::finish_uploads`] tells how it went.
    pub fn start_upload(&self, name: &str, bytes: Bytes) -> Result<()> {
        let (client, key) = self.key(name, bytes.len())?;
        let place = self.place(name);
        let turn = RUNTIME.block_on(self.turns.clone().acquire_owned());
        let upload = async move {
            (client.put(&key, bytes.into()).await, turn).0.map(drop).map_err(|it| failed("write", &place, it))
        };
        self.uploads.lock().push(RUNTIME.spawn(upload));
        // Those that have ended are looked at now, so that a run stops soon after the bucket does.
        let ended: Vec<_> = self.uploads.lock().extract_if(.., |it| it.is_finished()).collect();
        join(ended)
    }

    pub fn finish_uploads(&self) -> Result<()> {
        let started = std::mem::take(&mut *self.uploads.lock());
        join(started)
    }

    fn get(&self, name: &str, options: GetOptions) -> Result<Option<Tagged>> {
        let (client, key) = self.key(name, 0)?;
        let download = async {
            let reply = client.get_opts(&key, options).await?;
            Ok((reply.meta.e_tag.clone().unwrap_or_default(), reply.bytes().await?))
        };
        match RUNTIME.block_on(download) {
            Ok(tagged) => Ok(Some(tagged).inspect(|(_, bytes)| self.traffic.lock().bytes_down += bytes.len() as u64)),
            Err(Failure::NotModified { .. }) => Ok(self.last_seen(name)),
            Err(failure @ Failure::NotFound { .. }) if !failure.to_string().contains("NoSuchBucket") => Ok(None),
            Err(failure) => Err(failed("read", &self.place(name), failure)),
        }
    }

    /// Counts one request.
    fn key(&self, name: &str, bytes_up: usize) -> Result<(Arc<dyn ObjectStore>, Key)> {
        let (clients, prefix) = self.client.clone()?;
        let mut traffic = self.traffic.lock();
        (traffic.requests, traffic.bytes_up) = (traffic.requests + 1, traffic.bytes_up + bytes_up as u64);
        Ok((
            clients[usize::from(bytes_up > LARGE_UPLOAD_BYTES)].clone(),
            Key::parse(format!("{prefix}/{name}")).map_err(Error::new)?,
        ))
    }
}

impl Medium for Bucket {
    fn place(&self, name: &str) -> PathBuf {
        format!("{}/{name}", self.url).into()
    }

    fn read(&self, name: &str) -> Result<Option<Bytes>> {
        Ok(self.get(name, GetOptions::default())?.map(|(_, bytes)| bytes))
    }

    fn stamp(&self, name: &str) -> Result<Option<String>> {
        Ok(self.read_tagged(name)?.map(|(tag, _)| tag))
    }

    fn write(&self, name: &str, bytes: Bytes) -> Result<()> {
        let (client, key) = self.key(name, bytes.len())?;
        RUNTIME.block_on(client.put(&key, bytes.into())).map(drop).map_err(|it| failed("write", &self.place(name), it))
    }

    fn list_except(&self, folder: &str, names: &FxHashSet<&str>) -> Result<Vec<Listed>> {
        let (client, key) = self.key(folder, 0)?;
        let found = RUNTIME.block_on(client.list(Some(&key)).try_collect::<Vec<_>>());
        let found = found.map_err(|it| failed("list", &self.place(folder), it))?;
        self.traffic.lock().requests += (found.len() / PAGE) as u64;
        // Some tools mark a folder with a key of its own name.
        let describe = |it: object_store::ObjectMeta| {
            let name = it.location.as_ref().get(key.as_ref().len() + 1..)?.into();
            Some(Listed { name, bytes: it.size, modified: it.last_modified.into() })
        };
        Ok(found.into_iter().filter_map(describe).filter(|file| !names.contains(&*file.name)).collect())
    }

    fn remove(&self, names: &[String]) -> Result<()> {
        for names in names.chunks(PAGE) {
            let (client, prefix) = self.key("", 0)?;
            let keys: Vec<_> = names.iter().map(|name| Ok(Key::parse(format!("{prefix}/{name}"))?)).collect();
            let removed = client.delete_stream(futures_util::stream::iter(keys).boxed()).try_collect::<Vec<_>>();
            RUNTIME.block_on(removed).map_err(|it| failed("remove", &self.place(&names[0]), it))?;
        }
        Ok(())
    }
}

/// The first client gives up on a silent server. The second cannot, since it would also give up on a long upload.
fn connect(builder: AmazonS3Builder, inside: &str) -> Result<([Arc<dyn ObjectStore>; 2], Key), Failure> {
    crate::runtime::choose_tls_provider();
    let (bucket, prefix) = inside.split_once('/').unwrap_or((inside, ""));
    let backoff = BackoffConfig { max_backoff: patience() / 8, init_backoff: patience() / 200, base: 2.0 };
    let retry = RetryConfig { backoff, max_retries: usize::MAX, retry_timeout: patience() };
    let limit = |builder: AmazonS3Builder, key, patiences: u32| {
        builder.with_config(AmazonS3ConfigKey::Client(key), format!("{}ms", (patiences * patience()).as_millis()))
    };
    let builder = limit(builder, ClientConfigKey::Timeout, 90).with_bucket_name(bucket).with_retry(retry);
    let impatient = limit(builder.clone(), ClientConfigKey::ReadTimeout, 3).build()?;
    Ok(([Arc::new(impatient), Arc::new(builder.build()?)], Key::parse(prefix)?))
}

fn join(uploads: Vec<JoinHandle<Result<()>>>) -> Result<()> {
    let outcomes: Vec<_> =
        uploads.into_iter().map(|upload| RUNTIME.block_on(upload).map_err(Error::new).flatten()).collect();
    outcomes.into_iter().collect()
}

fn failed(verb: &str, place: &Path, failure: Failure) -> Error {
    let text = failure.to_string();
    let code = text.split_once("<Code>").and_then(|(_, rest)| rest.split_once('<')).map(|(code, _)| code);
    let cause = code.map_or_else(|| root_cause(&failure), |code| format!("the server answered {code}"));
    let hint = match (&failure, code) {
        (_, Some("NoSuchBucket")) => "create the bucket first",
        (Failure::PermissionDenied { .. } | Failure::Unauthenticated { .. }, _) => {
            "check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY or AWS_PROFILE, and that they may read, write, list and \
             delete there"
        }
        _ => "check the server, and AWS_ENDPOINT_URL, AWS_REGION and the keys; the last snapshot is intact",
    };
    Error::unavailable(format!("cannot {verb} {}: {cause}", place.display())).hint(hint).caused_by(failure)
}
