//! What timely takes for a socket to another process.
//!
//! timely panics when a socket fails and waits for ever when one is silent. A pipe does neither. It carries only
//! whole messages, so when the cluster fails it can end the stream just as a peer that had finished would.

use std::io::{self, Cursor, Read, Write};
use std::net::Shutdown;

use timely::communication::allocator::zero_copy::stream::Stream;
use timely::communication::networking::MessageHeader;

use crate::cluster::DataChannel;

pub struct Pipe {
    channel: DataChannel,
    /// The start of a message whose end has not been written yet.
    unsent: Vec<u8>,
    unread: Cursor<Vec<u8>>,
    has_ended: bool,
}

impl Pipe {
    pub fn new(channel: DataChannel) -> Self {
        Self { channel, unsent: Vec::new(), unread: Cursor::default(), has_ended: false }
    }
}

impl Read for Pipe {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.unread.position() == self.unread.get_ref().len() as u64 && !self.has_ended {
            let mut bytes = self.channel.receive().unwrap_or_default();
            self.has_ended = bytes.is_empty();
            if self.has_ended {
                let last =
                    MessageHeader { channel: 0, source: 0, target_lower: 0, target_upper: 0, length: 0, seqno: 0 };
                last.write_to(&mut bytes)?;
            }
            self.unread = Cursor::new(bytes);
        }
        self.unread.read(out)
    }
}

impl Write for Pipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.unsent.extend(bytes);
        let mut whole = 0;
        // The empty message that ends a stream stays behind, since the other side makes its own.
        while let Some(header) = MessageHeader::try_read(&self.unsent[whole..]).filter(|it| it.length > 0) {
            whole += header.required_bytes();
        }
        if whole > 0 {
            let rest = self.unsent.split_off(whole);
            self.channel.send(std::mem::replace(&mut self.unsent, rest));
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Stream for Pipe {
    fn try_clone(&self) -> io::Result<Self> {
        Ok(Self::new(self.channel.clone()))
    }

    fn set_nonblocking(&self, _: bool) -> io::Result<()> {
        Ok(())
    }

    fn shutdown(&self, _: Shutdown) -> io::Result<()> {
        self.channel.send(Vec::new());
        Ok(())
    }
}
