//! The connections between the processes of a cluster: one for each pair, which carries both timely's data and
//! dendra's own messages.
//!
//! Nothing here waits without end. Each connection has a heartbeat, and the first failure anywhere ends every wait.

mod cipher;
mod connect;
mod link;

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use crossbeam::channel::{Receiver, Sender, bounded, select};
use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Error, IoContext, Result};
use link::{Kind, Link};

pub struct Cluster {
    /// This one's number. Process 0 leads: it plans each snapshot and commits it.
    pub process: usize,
    /// In each process: the least that any of them offered.
    pub workers: usize,
    /// By process, with `None` for this one.
    links: Vec<Option<Link>>,
    health: Arc<Health>,
}

struct Health {
    failure: OnceLock<Error>,
    /// Dropped at the first failure, which wakes everyone who waits on `broken`.
    intact: Mutex<Option<Sender<()>>>,
    broken: Receiver<()>,
    bytes: AtomicU64,
}

/// The ends of one connection that timely uses.
#[derive(Clone)]
pub struct DataChannel {
    outgoing: Sender<(Kind, Vec<u8>)>,
    incoming: Receiver<Vec<u8>>,
    health: Arc<Health>,
}

/// One `host:port` a line, in the order of the processes.
pub fn read_hosts(path: &Path) -> Result<Vec<String>> {
    let bytes = std::fs::read(path).doing("read", path)?;
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    let lines = text
        .split(['\r', '\n'])
        .map(|line| line.split('#').next().unwrap_or_default().trim())
        .filter(|it| !it.is_empty());
    let mut hosts: Vec<String> = Vec::new();
    for line in lines {
        let is_address = line
            .rsplit_once(':')
            .is_some_and(|(host, port)| !host.is_empty() && port.parse::<u16>().is_ok_and(|it| it > 0));
        if !is_address || line.contains(char::is_whitespace) || hosts.iter().any(|it| it == line) {
            return Err(Error::usage(format!("{}: `{line:.80}` is not a new `host:port`", path.display()))
                .hint("give each process a line of its own, such as `indexer-0:2101`"));
        }
        hosts.push(line.into());
    }
    Ok(hosts)
}

impl Cluster {
    /// Returns once every other process has proved the secret.
    pub fn join(hosts: &[String], process: usize, workers: usize, secret: &str) -> Result<Self> {
        if process >= hosts.len() {
            return Err(
                Error::usage(format!("there is no process {process} among {} hosts", hosts.len())).hint("count from 0")
            );
        }
        let (intact, broken) = bounded(0);
        let health =
            Arc::new(Health { failure: OnceLock::new(), intact: Mutex::new(Some(intact)), broken, bytes: 0.into() });
        let (mut links, mut least): (Vec<_>, _) = (hosts.iter().map(|_| None).collect(), workers);
        let joined = connect::with_all(hosts, process, workers, secret, |peer, stream, theirs| {
            least = least.min(theirs);
            links[peer] = Some(Link::start(stream, format!("process {peer} ({})", hosts[peer]), health.clone()));
            Ok(())
        });
        let cluster = Self { process, workers: least, links, health };
        joined.inspect_err(|error| cluster.abort(error)).map(|()| cluster)
    }

    pub fn size(&self) -> usize {
        self.links.len()
    }

    pub fn leads(&self) -> bool {
        self.process == 0
    }

    pub fn send(&self, process: usize, message: &impl Serialize) {
        self.link(process).send(Kind::Message, serde_json::to_vec(message).expect("messages are plain data"));
    }

    pub fn receive<T: DeserializeOwned>(&self, process: usize) -> Result<T> {
        self.receive_or_end(process)?
            .ok_or_else(|| Error::new(format!("{} stopped before the snapshot was done", self.link(process).name)))
    }

    /// `None` once that process has left in good order.
    pub fn receive_or_end<T: DeserializeOwned>(&self, process: usize) -> Result<Option<T>> {
        let message = select! {
            recv(self.link(process).messages) -> message => message.ok(),
            recv(self.health.broken) -> _ => None,
        };
        self.check()?;
        message
            .map(|bytes| {
                serde_json::from_slice(&bytes).map_err(|cause| Error::new(cause).about(&self.link(process).name))
            })
            .transpose()
    }

    /// By process, with `None` for this one.
    pub fn data_channels(&self) -> Vec<Option<DataChannel>> {
        let channel = |link: &Link| DataChannel {
            outgoing: link.outgoing.clone(),
            incoming: link.data.clone(),
            health: self.health.clone(),
        };
        self.links.iter().map(|link| link.as_ref().map(channel)).collect()
    }

    /// The first failure, here or anywhere. After one, the cluster is of no more use.
    pub fn check(&self) -> Result<()> {
        self.health.failure.get().cloned().map_or(Ok(()), Err)
    }

    /// Tells every other process why the run is over.
    pub fn abort(&self, error: &Error) {
        let is_first = self.health.fail(error.clone());
        let own = self.health.failure.get().map(|it| (is_first, &it.cause, &it.hint));
        self.links
            .iter()
            .flatten()
            .for_each(|link| link.send(Kind::Abort, serde_json::to_vec(&own).expect("it is plain data")));
    }

    /// Sent and received by this process since the last call.
    pub fn take_bytes(&self) -> u64 {
        self.health.bytes.swap(0, Ordering::Relaxed)
    }

    /// Says goodbye, or why not, and waits until that has been sent.
    pub fn leave(&self, outcome: &Result<()>) {
        outcome.as_ref().err().into_iter().for_each(|error| self.abort(error));
        self.links.iter().flatten().for_each(|link| link.send(Kind::Goodbye, Vec::new()));
        self.links.iter().flatten().for_each(Link::await_goodbye);
    }

    fn link(&self, process: usize) -> &Link {
        self.links[process].as_ref().expect("a process does not talk to itself")
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.leave(&Ok(()));
    }
}

impl Health {
    /// Returns whether it was the first.
    fn fail(&self, error: Error) -> bool {
        let is_first = self.failure.set(error).is_ok();
        self.intact.lock().take();
        is_first
    }
}

impl DataChannel {
    /// No bytes mark the end of one snapshot's data.
    pub fn send(&self, bytes: Vec<u8>) {
        // If the connection has gone, that is already known.
        let _ = self.outgoing.send((Kind::Data, bytes));
    }

    /// `None` at the end of one snapshot's data, or after a failure.
    pub fn receive(&self) -> Option<Vec<u8>> {
        select! {
            recv(self.incoming) -> bytes => {
                bytes.inspect_err(|_| _ = self.health.fail(Error::new("a process left in the middle of a snapshot"))).ok().filter(|it| !it.is_empty())
            }
            recv(self.health.broken) -> _ => None,
        }
    }
}
