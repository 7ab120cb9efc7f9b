//! `search`, `serve` and `mcp`.

use std::io::IsTerminal;
use std::sync::atomic::Ordering;
use std::time::Duration;

use itertools::Itertools;

use super::Shared;
use super::args::{SearchArgs, ServeArgs, ServiceArgs};
use super::indexing::{self, STOP};
use super::output::{self, Bar, harmless, note, say};
use crate::api::{Desk, Reply};
use crate::error::{Error, Result};
use crate::http::{Door, Webhook};
use crate::query::{Found, Searcher, Service, Window};
use crate::search::{Query, words};
use crate::secret;

pub fn search(shared: &Shared, args: &SearchArgs) -> Result<()> {
    // The shell has taken the quotes from `path:"two words"`.
    let requote = |word: &String| match word.split_once(':').filter(|(key, _)| !key.contains(' ')) {
        _ if args.query.len() == 1 || !word.contains(' ') || word.contains('"') => word.clone(),
        Some((key, value)) => format!("{key}:\"{value}\""),
        None => word.clone(),
    };
    let typed = args.query.iter().map(requote).join(" ");
    Query::parse(&typed)?;
    let snapshot = shared.snapshot()?;
    snapshot.store.map_derived_files();
    let searcher = Searcher::new(snapshot.into(), None, &Bar::new())?;
    let page = searcher.search(&typed, Window { offset: args.offset, limit: args.limit }, None)?;
    if shared.json {
        output::json(&Reply { snapshot: searcher.snapshot.manifest.snapshot, answer: page });
    } else if page.results.is_empty() {
        note!("{}", if args.offset == 0 && args.limit > 0 { "No method matches." } else { "No more results." });
    } else {
        let has_repos = searcher.snapshot.manifest.sources.len() > 1;
        page.results.iter().for_each(|found| print(found, has_repos));
    }
    // Unmapping it would only delay the exit.
    std::mem::forget(searcher);
    Ok(())
}

fn print(Found { method, why, snippet, .. }: &Found, has_repos: bool) {
    let has_colour = std::io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|it| it.is_empty());
    let styled = |code: &str, text: &str| {
        if has_colour { format!("\x1b[{code}m{}\x1b[0m", harmless(text)) } else { harmless(text) }
    };
    let repo = method.repo.iter().filter(|_| has_repos).map(|repo| format!("{repo}: ")).join("");
    output::verbatim(&format!(
        "{}  {}",
        styled("1", &method.to_string()),
        styled("36", &(repo + &method.location().unwrap_or_default()))
    ));
    if !why.is_empty() {
        output::verbatim(&styled("2", &format!("       {}", why.iter().join("; "))));
    }
    let margin = snippet.text.lines().filter(|line| !line.trim().is_empty()).map(words::indentation).min().unwrap_or(0);
    for (number, line) in (snippet.line..).zip(snippet.text.lines()) {
        let (mut rest, mut shown) = (&line[margin.min(words::indentation(line))..], String::new());
        let is_marked = |part: &&str| snippet.marked.iter().any(|word| word.eq_ignore_ascii_case(part));
        for part in words::identifiers(rest)
            .flat_map(|it| if is_marked(&it) { vec![it] } else { words::parts(it).filter(is_marked).collect() })
        {
            let at = part.as_ptr() as usize - rest.as_ptr() as usize;
            shown.extend([harmless(&rest[..at]), styled("1;33", part)]);
            rest = &rest[at + part.len()..];
        }
        output::verbatim(&format!("{} {shown}{}", styled("2", &format!("{number:>6}")), harmless(rest)));
    }
    say!("");
}

impl ServiceArgs {
    fn desk(&self, shared: &Shared) -> Result<Desk> {
        crate::runtime::deepen_global_pool();
        let warn = |error: &Error| note!("warning: still serving the last snapshot: {error}");
        let service = Service::follow(shared.snapshot()?, self.weights.load()?, &Bar::new(), warn)?;
        Ok(Desk::new(service, Duration::from_secs(self.time_limit.into())))
    }
}

pub fn serve(shared: &Shared, args: ServeArgs) -> Result<()> {
    if args.watching.index.process.is_some_and(|process| process > 0) {
        return Err(Error::usage("only process 0 of a cluster can serve").hint("start the others with `dendra watch`"));
    }
    let secret = secret::from_env("DENDRA_WEBHOOK_SECRET")?;
    let door = Door::open(args.listen, secret::from_env("DENDRA_TOKEN")?)?;
    let (url, mut server) = (format!("http://{}/", door.address), None);
    let start = |fetch: Option<Box<dyn Fn() + Send + Sync>>| {
        let webhook = secret.zip(fetch).map(|(secret, fetch)| Webhook { secret, fetch });
        server = Some(door.serve(args.service.desk(shared)?, webhook)?);
        if shared.json {
            output::json(&serde_json::json!({ "url": url }))
        } else {
            say!("Serving {url}")
        }
        Ok(())
    };
    if args.watch {
        indexing::watch(shared, args.watching, |indexer| start(Some(indexer.fetch_trigger())))?;
    } else {
        start(None)?;
        indexing::stop_on_signal()?;
        while !STOP.load(Ordering::Relaxed) {
            std::thread::sleep(Duration::from_millis(50));
        }
    }
    server.into_iter().for_each(crate::http::Server::stop);
    Ok(())
}

pub fn mcp(shared: &Shared, args: &ServiceArgs) -> Result<()> {
    crate::mcp::serve(args.desk(shared)?)
}
