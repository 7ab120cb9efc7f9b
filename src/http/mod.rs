//! The HTTP server: the JSON API under `/v1`, and the web page.

mod connections;
mod failure;
mod guard;
mod openapi;
mod routes;
mod state;
mod webhook;

use std::net::{SocketAddr, TcpListener};
use std::time::Duration;

use crate::api::{self, Dispatcher};
use crate::error::{Error, Result};
use state::Context;
pub use state::Webhook;

/// How long the requests in progress get when the server stops.
const GRACE: Duration = Duration::from_secs(5);

/// A bound address, with the token that its clients need.
pub struct Listener {
    listener: TcpListener,
    pub address: SocketAddr,
    token: Option<String>,
}

pub struct Server {
    runtime: tokio::runtime::Runtime,
    stop: tokio::sync::oneshot::Sender<()>,
    serving: tokio::task::JoinHandle<std::io::Result<()>>,
}

impl Listener {
    pub fn open(address: SocketAddr, token: Option<String>) -> Result<Self> {
        if token.is_none() && !address.ip().is_loopback() {
            return Err(Error::usage(format!("other machines can reach {address}, so it needs a token"))
                .hint("set DENDRA_TOKEN, as in `export DENDRA_TOKEN=$(openssl rand -hex 24)`"));
        }
        let failed =
            |cause| Error::new(format!("cannot listen on {address}: {cause}")).hint("give --listen another address");
        let listener =
            TcpListener::bind(address).and_then(|it| it.set_nonblocking(true).map(|()| it)).map_err(failed)?;
        Ok(Self { address: listener.local_addr().map_err(failed)?, listener, token })
    }

    /// Serves on threads of its own.
    pub fn serve(self, dispatcher: Dispatcher, webhook: Option<Webhook>) -> Result<Server> {
        let runtime = api::runtime()?;
        let (stop, stopped) = tokio::sync::oneshot::channel();
        let router = routes::router(Context { dispatcher, token: self.token, webhook }.into());
        let serving = runtime.spawn(connections::serve(self.listener, router, stopped));
        Ok(Server { runtime, stop, serving })
    }
}

impl Server {
    pub fn stop(self) {
        drop(self.stop);
        self.runtime.block_on(async { _ = tokio::time::timeout(GRACE, self.serving).await });
        self.runtime.shutdown_background();
    }
}
