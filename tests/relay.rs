//! A relay between a client and a server on this machine, which can spoil what passes through it.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;

pub enum Verdict {
    Pass,
    /// The server never hears of it.
    Swallow,
    /// The server acts on it, and the connection closes before the reply.
    LoseReply,
    Answer(&'static str),
    /// The server gets it with its last bit flipped.
    Alter,
}

/// `judge` sees each piece that a client sends. Returns the relay's address.
pub fn relay(server: &str, judge: impl Fn(&str) -> Verdict + Send + Sync + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let server = server.to_owned();
    let judge = Arc::new(judge);
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let (Ok(server), judge) = (TcpStream::connect(&server), judge.clone()) else { continue };
            std::thread::spawn(move || carry(&client, &server, &*judge));
        }
    });
    address
}

fn carry(mut client: &TcpStream, mut server: &TcpStream, judge: &(dyn Fn(&str) -> Verdict + Sync)) {
    let is_mute = std::sync::atomic::AtomicBool::new(false);
    let [to_client, from_server] = [client, server];
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let mut piece = [0; 65536];
            let [mut client, mut server] = [to_client, from_server];
            while let Ok(length @ 1..) = server.read(&mut piece)
                && !is_mute.load(std::sync::atomic::Ordering::SeqCst)
                && client.write_all(&piece[..length]).is_ok()
            {}
            client.shutdown(Shutdown::Both).ok();
        });
        let mut piece = [0; 65536];
        while let Ok(length @ 1..) = client.read(&mut piece) {
            let verdict = judge(&String::from_utf8_lossy(&piece[..length]));
            is_mute.fetch_or(matches!(verdict, Verdict::LoseReply), std::sync::atomic::Ordering::SeqCst);
            match verdict {
                Verdict::Pass | Verdict::LoseReply => _ = server.write_all(&piece[..length]),
                Verdict::Alter => {
                    piece[length - 1] ^= 1;
                    server.write_all(&piece[..length]).ok();
                }
                Verdict::Swallow => {}
                Verdict::Answer(status) => {
                    client
                        .write_all(
                            format!("HTTP/1.1 {status}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n").as_bytes(),
                        )
                        .ok();
                    break;
                }
            }
        }
        // A server may abandon a request whose client has gone.
        std::thread::sleep(std::time::Duration::from_millis(100));
        server.shutdown(Shutdown::Both).ok();
    });
}

/// One that was free a moment ago, below the range from which the system gives ports to clients.
pub fn free_address() -> String {
    let addresses = std::iter::repeat_with(|| format!("127.0.0.1:{}", fastrand::u16(10_000..32_000)));
    addresses.into_iter().find(|address| TcpListener::bind(address).is_ok()).unwrap()
}

pub fn signal(process: &std::process::Child, signal: i32) {
    // SAFETY: it takes only integers, and the child has not been waited for, so its id is still its own.
    assert_eq!(unsafe { libc::kill(process.id() as i32, signal) }, 0);
}

#[track_caller]
pub fn eventually(test: impl Fn() -> bool) {
    assert!((0..6000).any(|_| (std::thread::sleep(std::time::Duration::from_millis(10)), test()).1));
}
