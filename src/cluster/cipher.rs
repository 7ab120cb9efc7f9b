//! Encrypts and authenticates a connection from the cluster's secret, by the Noise protocol.
//!
//! The dialler proves the secret with its first message, so a stranger gets nothing from which to guess it. Each
//! connection has keys of its own, so a recording stays closed even to someone who later learns the secret. Records
//! are numbered, so one that is altered, dropped, repeated or moved is refused.

use std::io::{self, BufReader, Cursor, Read, Write};
use std::net::TcpStream;
use std::sync::Arc;

use snow::StatelessTransportState;

use crate::secret;

const PROTOCOL: &str = "Noise_NNpsk0_25519_ChaChaPoly_SHA256";
const TAG_BYTES: usize = 16;
/// A public key and a tag.
const HANDSHAKE_BYTES: usize = 32 + TAG_BYTES;
const MAX_RECORD_BYTES: usize = u16::MAX as usize;

pub struct Encrypter {
    stream: TcpStream,
    keys: Arc<StatelessTransportState>,
    records: u64,
}

pub struct Decrypter {
    stream: BufReader<TcpStream>,
    keys: Arc<StatelessTransportState>,
    records: u64,
    unread: Cursor<Vec<u8>>,
}

/// Fails with `PermissionDenied` if the two sides have different secrets.
pub fn handshake(mut stream: TcpStream, secret: &str, is_dialler: bool) -> io::Result<(Encrypter, Decrypter)> {
    let key = secret::sign(secret, b"dendra cluster");
    let builder = snow::Builder::new(PROTOCOL.parse().map_err(broken)?).psk(0, &key).map_err(broken)?;
    let mut state = if is_dialler { builder.build_initiator() } else { builder.build_responder() }.map_err(broken)?;
    while !state.is_handshake_finished() {
        let mut message = [0; HANDSHAKE_BYTES + TAG_BYTES];
        if state.is_my_turn() {
            let length = state.write_message(&[], &mut message).map_err(broken)?;
            stream.write_all(&message[..length])?;
            continue;
        }
        stream.read_exact(&mut message[..HANDSHAKE_BYTES])?;
        if state.read_message(&message[..HANDSHAKE_BYTES], &mut []).is_err() {
            // An answer that is no proof tells the dialler why it is turned away.
            let _ = stream.write_all(&[0; HANDSHAKE_BYTES]);
            return Err(io::ErrorKind::PermissionDenied.into());
        }
    }
    let keys = Arc::new(state.into_stateless_transport_mode().map_err(broken)?);
    let encrypter = Encrypter { stream: stream.try_clone()?, keys: keys.clone(), records: 0 };
    Ok((encrypter, Decrypter { stream: BufReader::new(stream), keys, records: 0, unread: Cursor::default() }))
}

impl Write for Encrypter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let plain = &bytes[..bytes.len().min(MAX_RECORD_BYTES - TAG_BYTES)];
        let length = plain.len() + TAG_BYTES;
        let mut record = vec![0; 2 + length];
        record[..2].copy_from_slice(&(length as u16).to_be_bytes());
        self.keys.write_message(self.records, plain, &mut record[2..]).map_err(broken)?;
        self.records += 1;
        self.stream.write_all(&record)?;
        Ok(plain.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Decrypter {
    pub fn stream(&self) -> &TcpStream {
        self.stream.get_ref()
    }

    fn next_record(&mut self) -> io::Result<Vec<u8>> {
        let mut length = [0; 2];
        self.stream.read_exact(&mut length)?;
        let mut record = vec![0; u16::from_be_bytes(length).into()];
        self.stream.read_exact(&mut record)?;
        let mut plain = vec![0; record.len()];
        let length = self.keys.read_message(self.records, &record, &mut plain).map_err(broken)?;
        self.records += 1;
        plain.truncate(length);
        Ok(plain)
    }
}

impl Read for Decrypter {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.unread.position() == self.unread.get_ref().len() as u64 {
            self.unread = Cursor::new(self.next_record()?);
        }
        self.unread.read(out)
    }
}

fn broken(cause: snow::Error) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause.to_string())
}
