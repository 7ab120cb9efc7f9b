//! The connections between the processes of a cluster: one for each pair, which carries timely's data.
//!
//! Nothing here waits without end. Each connection has a heartbeat, and the first failure anywhere ends every wait.

mod cipher;
mod connect;
mod health;
mod link;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use crossbeam::channel::{Receiver, Sender, select};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Error, IoContext, Result};
use health::Health;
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
        let health = Arc::new(Health::new());
        let mut links: Vec<_> = hosts.iter().map(|_| None).collect();
        let mut least = workers;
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

    /// Tells the other processes what they need to build a snapshot's graph. All else then goes through that graph.
    pub fn announce_snapshot(&self, settings: &impl Serialize) {
        let bytes = serde_json::to_vec(settings).expect("settings are plain data");
        for link in self.links.iter().flatten() {
            link.send(Kind::Data, bytes.clone());
        }
    }

    /// `None` once the first process has left in good order.
    pub fn await_snapshot<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        let leader = self.links[0].as_ref().expect("only the other processes wait");
        let bytes = select! {
            recv(leader.data) -> bytes => bytes.ok(),
            recv(self.health.broken) -> _ => None,
        };
        self.check()?;
        let Some(bytes) = bytes else { return Ok(None) };
        serde_json::from_slice(&bytes).map_err(|cause| Error::wrap(cause).about(&leader.name))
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
        for link in self.links.iter().flatten() {
            link.send(Kind::Abort, serde_json::to_vec(&own).expect("it is plain data"));
        }
    }

    /// Sent and received by this process since the last call.
    pub fn take_bytes(&self) -> u64 {
        self.health.bytes.swap(0, Ordering::Relaxed)
    }

    /// Says goodbye, or why not, and waits until that has been sent.
    pub fn leave(&self, outcome: &Result<()>) {
        if let Some(error) = outcome.as_ref().err() {
            self.abort(error);
        }
        for link in self.links.iter().flatten() {
            link.send(Kind::Goodbye, Vec::new());
        }
        self.links.iter().flatten().for_each(Link::await_goodbye);
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.leave(&Ok(()));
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
        let received = select! {
            recv(self.incoming) -> received => received,
            recv(self.health.broken) -> _ => return None,
        };
        if received.is_err() {
            self.health.fail(Error::new("a process left in the middle of a snapshot"));
        }
        received.ok().filter(|bytes| !bytes.is_empty())
    }
}
