//! Accepts connections. axum's own loop would let one wait for ever for the rest of its headers.

use std::time::Duration;

use axum::Router;
use axum::serve::Listener;
use futures_util::future::{Either, select};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::sync::{oneshot, watch};

/// For a request's headers, and for the next request on a connection that is kept open.
const HEADER_TIME: Duration = Duration::from_secs(30);

/// Once `stopped` ends, returns when the requests in progress have been answered.
pub async fn serve(
    listener: std::net::TcpListener,
    router: Router,
    mut stopped: oneshot::Receiver<()>,
) -> std::io::Result<()> {
    let mut listener = tokio::net::TcpListener::from_std(listener)?;
    let closing = watch::Sender::new(());
    while let Either::Left(((stream, _), _)) = select(Box::pin(Listener::accept(&mut listener)), &mut stopped).await {
        // Without it, only the latency suffers.
        let _ = stream.set_nodelay(true);
        let mut http = hyper::server::conn::http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(HEADER_TIME);
        let connection = http.serve_connection(TokioIo::new(stream), TowerToHyperService::new(router.clone()));
        let mut closing = closing.subscribe();
        tokio::spawn(async move {
            if let Either::Right((_, mut open)) = select(Box::pin(connection), Box::pin(closing.changed())).await {
                open.as_mut().graceful_shutdown();
                // A client that has gone needs no answer.
                let _ = open.await;
            }
        });
    }
    closing.send_replace(());
    closing.closed().await;
    Ok(())
}
