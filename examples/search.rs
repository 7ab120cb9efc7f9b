//! Finds the method that best answers a query, and lists its callers: `search INDEX QUERY`.

use std::path::Path;

use dendra::error::{Error, Result};
use dendra::progress::Silent;
use dendra::query::{Direction, Reach, Searcher, Snapshot, Window};
use dendra::store::Head;

fn main() -> Result<()> {
    let [_, index, query] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err(Error::usage("give an index and a query"));
    };
    let snapshot = Snapshot::open(Path::new(index), &Head::default())?;
    let searcher = Searcher::new(snapshot.into(), None, &Silent)?;
    for found in searcher.search(&format!("kind:method {query}"), Window { offset: 0, limit: 1 }, None)?.results {
        println!("{:#}", found.method);
        let reach = Reach { direction: Direction::Callers, depth: 1, through_overrides: true };
        let graph = searcher.snapshot.call_graph(vec![found.method], reach)?;
        for edge in &graph.edges {
            println!("  called by {} at lines {:?}", graph.methods[edge.caller], edge.lines);
        }
    }
    Ok(())
}
