//! Makes the connections. Each process dials those before it and is dialled by those after it.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream, ToSocketAddrs};
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytemuck::{Pod, Zeroable};
use crossbeam::channel::{Sender, unbounded};
use itertools::Itertools;

use super::cipher::{self, Decrypter, Encrypter};
use crate::error::{Error, Result};
use crate::runtime::patience;

/// The processes may start this many times the patience apart.
const START_PATIENCES: u32 = 6;
const RETRY: Duration = Duration::from_millis(10);
const MAX_RETRY: Duration = Duration::from_millis(500);
const WRONG_SECRET: &str = "give every process the same DENDRA_CLUSTER_SECRET";

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Greeting {
    /// dendra's, padded with zeros.
    version: [u8; 32],
    process: u32,
    processes: u32,
    workers: u32,
}

struct Caller {
    hosts: Vec<String>,
    greeting: Greeting,
    secret: String,
    deadline: Instant,
}

pub type Connection = (Encrypter, Decrypter);

enum Arrival {
    Peer(Connection, Greeting),
    /// It could not prove the secret. That must not end the run, or anyone who can reach the port could.
    Stranger(String),
    Failed(Error),
}

/// Gives `on_peer` each other process's number, connection and number of workers.
pub fn with_all(
    hosts: &[String],
    process: usize,
    workers: usize,
    secret: &str,
    mut on_peer: impl FnMut(usize, Connection, usize) -> Result<()>,
) -> Result<()> {
    let mut greeting = Greeting {
        process: process as u32,
        processes: hosts.len() as u32,
        workers: workers as u32,
        ..Zeroable::zeroed()
    };
    for (slot, byte) in greeting.version.iter_mut().zip(env!("CARGO_PKG_VERSION").bytes()) {
        *slot = byte;
    }
    let deadline = Instant::now() + START_PATIENCES * patience();
    let caller = Arc::new(Caller { hosts: hosts.into(), greeting, secret: secret.into(), deadline });
    let (arrivals, arrived) = unbounded();
    // A new pod's name takes a moment to resolve, even for the pod itself.
    let resolved = caller.retry(|| hosts[process].to_socket_addrs().map(Vec::from_iter));
    let listener =
        resolved.and_then(|it| TcpListener::bind(&it[..])).and_then(|it| it.set_nonblocking(true).map(|()| it));
    let listener = listener.map_err(|cause| {
        Error::new(format!("cannot listen on {}: {cause}", hosts[process]))
            .hint("--process must be the line of this machine, from 0")
    })?;
    for earlier in 0..process {
        let caller = caller.clone();
        let arrivals = arrivals.clone();
        std::thread::spawn(move || caller.dial(earlier, &arrivals));
    }

    let mut absent = (0..hosts.len()).filter(|&it| it != process).collect_vec();
    let mut stranger = None;
    while !absent.is_empty() && Instant::now() < deadline {
        if let Ok((stream, from)) = listener.accept() {
            let caller = caller.clone();
            let arrivals = arrivals.clone();
            std::thread::spawn(move || {
                let arrival = caller.greet(stream, false).unwrap_or_else(|_| Arrival::Stranger(from.ip().to_string()));
                arrivals.send(arrival).is_ok()
            });
        }
        match arrived.recv_timeout(RETRY) {
            Ok(Arrival::Peer(stream, theirs)) => {
                let peer = caller.check(&theirs, &absent)?;
                absent.retain(|&it| it != peer);
                on_peer(peer, stream, theirs.workers as usize)?;
            }
            Ok(Arrival::Stranger(address)) => stranger = Some(address),
            Ok(Arrival::Failed(error)) => return Err(error),
            Err(_) => {}
        }
    }
    if absent.is_empty() {
        return Ok(());
    }
    let names = absent.iter().map(|&it| format!("process {it} ({})", hosts[it])).join(" and ");
    let seconds = (START_PATIENCES * patience()).as_secs_f64();
    Err(Error::new(format!("{names} did not join within {seconds} s")).hint(match stranger {
        Some(address) => format!("something at {address} connected but did not prove the secret; {WRONG_SECRET}"),
        None => "start every process with the same --hosts, and open those ports between them".into(),
    }))
}

impl Caller {
    fn dial(&self, peer: usize, arrivals: &Sender<Arrival>) {
        let connect = || {
            let attempts = self.hosts[peer].to_socket_addrs()?.map(|it| TcpStream::connect_timeout(&it, patience()));
            let stream = attempts.find_or_last(Result::is_ok).unwrap_or(Err(io::ErrorKind::NotFound.into()))?;
            match self.greet(stream, true) {
                Err(cause) if cause.kind() != io::ErrorKind::PermissionDenied => Err(cause),
                outcome => Ok(outcome),
            }
        };
        let refused = |_| {
            Arrival::Failed(
                Error::new(format!("process {peer} ({}) does not have the same secret", self.hosts[peer]))
                    .hint(WRONG_SECRET),
            )
        };
        // Past the deadline, the caller has given up too.
        if let Ok(outcome) = self.retry(connect) {
            let _ = arrivals.send(outcome.unwrap_or_else(refused));
        }
    }

    fn retry<T>(&self, attempt: impl Fn() -> io::Result<T>) -> io::Result<T> {
        let mut pause = RETRY;
        loop {
            match attempt() {
                Err(_) if Instant::now() < self.deadline => std::thread::sleep(pause),
                outcome => return outcome,
            }
            pause = MAX_RETRY.min(pause * 5 / 4);
        }
    }

    /// A recording of a handshake can be played again, but only a holder of the secret can follow it with a greeting.
    fn greet(&self, stream: TcpStream, is_dialler: bool) -> io::Result<Arrival> {
        stream.set_nonblocking(false)?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(patience()))?;
        let (mut output, mut input) = cipher::handshake(stream, &self.secret, is_dialler)?;
        output.write_all(bytemuck::bytes_of(&self.greeting))?;
        let mut theirs = Greeting::zeroed();
        input.read_exact(bytemuck::bytes_of_mut(&mut theirs))?;
        Ok(Arrival::Peer((output, input), theirs))
    }

    /// Returns the peer's number.
    fn check(&self, theirs: &Greeting, absent: &[usize]) -> Result<usize> {
        let peer = theirs.process as usize;
        let version = String::from_utf8_lossy(&theirs.version);
        let (cause, hint) = if theirs.version != self.greeting.version {
            (
                format!("runs dendra {}, and this one {}", version.trim_end_matches('\0'), env!("CARGO_PKG_VERSION")),
                "install one version everywhere",
            )
        } else if theirs.processes != self.greeting.processes {
            (
                format!("has {} hosts, and this one {}", theirs.processes, self.hosts.len()),
                "give every process the same --hosts",
            )
        } else if !absent.contains(&peer) {
            ("was started twice".into(), "give each a --process of its own")
        } else {
            return Ok(peer);
        };
        Err(Error::new(format!("process {peer} {cause}")).hint(hint))
    }
}
