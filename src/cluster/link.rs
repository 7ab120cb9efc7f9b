//! One connection, as frames: a kind, a length and the bytes. A thread writes them and another reads them, so
//! heartbeats go on however busy the process is.

use std::io::{self, ErrorKind, Read, Write};
use std::net::Shutdown;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use crossbeam::channel::{Receiver, RecvTimeoutError, Sender, bounded, unbounded};

use super::cipher::{Decrypter, Encrypter};
use super::connect::Connection;
use super::health::Health;
use crate::error::Error;
use crate::runtime::patience;

const BEATS_PER_PATIENCE: u32 = 4;
const ADVICE: &str = "the index is undamaged; see that process's log, then start them all again";

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Heartbeat,
    Data,
    Abort,
    Goodbye,
}

pub struct Link {
    pub name: String,
    pub outgoing: Sender<(Kind, Vec<u8>)>,
    pub data: Receiver<Vec<u8>>,
    /// Closed once both threads have ended.
    running: Receiver<()>,
}

impl Link {
    pub fn start((stream, mut reader): Connection, name: String, health: Arc<Health>) -> Self {
        let (outgoing, queue) = unbounded();
        let (to_data, data) = unbounded();
        let (is_reading, running) = bounded(0);

        let is_writing = is_reading.clone();
        let writer_health = health.clone();
        std::thread::spawn(move || {
            // The reading thread reports a connection that fails, since it can tell a goodbye from a fault.
            let _ = write_frames(stream, &queue, &writer_health);
            drop(is_writing);
        });

        let own_name = name.clone();
        let goodbye = outgoing.clone();
        std::thread::spawn(move || {
            if let Err(cause) = read_frames(&mut reader, &own_name, &to_data, &health) {
                health.fail(Error::new(format!("{own_name} {}", describe(&cause))).hint(ADVICE));
                // This also ends a write that is waiting for room.
                let _ = reader.stream().shutdown(Shutdown::Both);
            }
            let _ = goodbye.send((Kind::Goodbye, Vec::new()));
            drop(is_reading);
        });
        Self { name, outgoing, data, running }
    }

    pub fn send(&self, kind: Kind, bytes: Vec<u8>) {
        // If the connection has gone, that is already known.
        let _ = self.outgoing.send((kind, bytes));
    }

    /// A socket that is closed with bytes unread may lose those that it sent last.
    pub fn await_goodbye(&self) {
        let _ = self.running.recv_timeout(patience() / BEATS_PER_PATIENCE);
    }
}

fn describe(fault: &io::Error) -> String {
    match fault.kind() {
        ErrorKind::WouldBlock | ErrorKind::TimedOut => {
            format!("has been silent for {} s: it is frozen or cut off", patience().as_secs_f64())
        }
        ErrorKind::InvalidData => "sent bytes that were altered on the way".into(),
        _ => "has died, or dropped its connection".into(),
    }
}

fn write_frames(mut stream: Encrypter, queue: &Receiver<(Kind, Vec<u8>)>, health: &Health) -> io::Result<()> {
    loop {
        let (kind, bytes) = match queue.recv_timeout(patience() / BEATS_PER_PATIENCE) {
            Ok(frame) => frame,
            Err(RecvTimeoutError::Timeout) => (Kind::Heartbeat, Vec::new()),
            Err(RecvTimeoutError::Disconnected) => (Kind::Goodbye, Vec::new()),
        };
        health.bytes.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        stream.write_all(&[&[kind as u8], &(bytes.len() as u64).to_le_bytes()[..], &bytes].concat())?;
        if kind == Kind::Goodbye {
            return Ok(());
        }
    }
}

fn read_frames(stream: &mut Decrypter, name: &str, data: &Sender<Vec<u8>>, health: &Health) -> io::Result<()> {
    let mut header = [0; 9];
    loop {
        stream.read_exact(&mut header)?;
        let length = bytemuck::pod_read_unaligned::<u64>(&header[1..]).to_le();
        let mut bytes = Vec::new();
        if stream.by_ref().take(length).read_to_end(&mut bytes)? as u64 != length {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        health.bytes.fetch_add(length, Ordering::Relaxed);
        match [Kind::Heartbeat, Kind::Data, Kind::Abort, Kind::Goodbye].get(usize::from(header[0])) {
            Some(Kind::Heartbeat) => {}
            Some(Kind::Data) => {
                let _ = data.send(bytes);
            }
            Some(Kind::Abort) => {
                // What a process only passes on already names the one at fault.
                let (is_its_own, cause, hint): (bool, String, Option<String>) = serde_json::from_slice(&bytes)?;
                let cause = if is_its_own { format!("{name} failed: {cause}") } else { cause };
                health.fail(Error::new(cause).hint(hint.as_deref().unwrap_or(ADVICE)));
            }
            Some(Kind::Goodbye) => return Ok(()),
            None => return Err(ErrorKind::InvalidData.into()),
        }
    }
}
