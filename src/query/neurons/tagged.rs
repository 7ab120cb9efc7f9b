//! Where the methods of a tag are.

use std::collections::BTreeMap;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::lines;
use crate::error::Result;
use crate::facts::Text;
use crate::neurons::pattern::Pattern;
use crate::store::{Shard, SourceState};
use crate::tables::read::methods;
use crate::tables::read::{Method, Snapshot};
use crate::tables::{FileRow, MethodRow, TagRow};

#[derive(Debug, Serialize)]
pub struct Tagged {
    /// Highest score first.
    pub methods: Vec<TaggedMethod>,
    /// Those with most tagged methods first.
    pub repos: Vec<Rollup>,
    pub packages: Vec<Rollup>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct TaggedMethod {
    pub score: f32,
    /// Whether the tag's definition says that it has the tag. If not, that is inferred, and may be wrong.
    pub known: bool,
    #[serde(flatten)]
    pub method: Method,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Rollup {
    pub repo: Text,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub package: Option<Text>,
    pub tagged: usize,
    pub methods: usize,
}

/// A tagged method, with the evidence.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Match {
    #[serde(flatten)]
    pub tagged: TaggedMethod,
    pub source: Text,
    /// For a tag that is made of examples, the lines of the file that are like them.
    pub lines: Vec<i32>,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Counts {
    pub methods: usize,
    pub known: usize,
}

/// How many methods have each tag of the snapshot.
pub fn counts(snapshot: &Snapshot) -> Result<BTreeMap<String, Counts>> {
    let fits = &snapshot.manifest.tags;
    let mut all: BTreeMap<_, _> = fits.keys().map(|tag| (tag.clone(), Counts::default())).collect();
    for row in snapshot.scan(&["tag", "score"], |row: TagRow| Some(row))? {
        let Some(counts) = all.get_mut(row.tag.as_str()) else { continue };
        counts.methods += 1;
        counts.known += usize::from(fits[row.tag.as_str()].is_known(row.score));
    }
    Ok(all)
}

pub fn methods_with(snapshot: &Snapshot, tag: &str) -> Result<Tagged> {
    let in_shard = |(source, shard): (&SourceState, &Shard)| in_shard(snapshot, &source.name, shard, tag);
    let parts: Vec<_> =
        snapshot.manifest.shards().collect_vec().into_par_iter().map(in_shard).collect::<Result<_>>()?;
    let mut methods = Vec::new();
    let mut repos = BTreeMap::new();
    let mut packages = BTreeMap::new();
    for (tagged, rollups) in parts {
        methods.extend(tagged);
        for rollup in rollups {
            add_to(&mut repos, Rollup { package: None, repo: rollup.repo.clone(), ..rollup });
            add_to(&mut packages, rollup);
        }
    }
    methods.sort_by(|a, b| b.score.total_cmp(&a.score));
    packages.retain(|_, rollup| rollup.tagged > 0);
    Ok(Tagged { methods, repos: most_tagged_first(repos), packages: most_tagged_first(packages) })
}

/// A shard's tagged methods, and a rollup for each of its files.
fn in_shard(snapshot: &Snapshot, repo: &Text, shard: &Shard, tag: &str) -> Result<(Vec<TaggedMethod>, Vec<Rollup>)> {
    let files = snapshot.rows::<FileRow>(Some(shard), &["path", "package"])?;
    let tags = snapshot.rows::<TagRow>(Some(shard), TagRow::COLUMNS)?;
    let scores: FxHashMap<_, _> =
        tags.iter().filter(|row| row.tag == tag).map(|row| (row.method_id, row.score)).collect();
    let columns: &[&str] = if scores.is_empty() { &["path"] } else { methods::COLUMNS };
    let rows = snapshot.store.read_columns::<MethodRow>(shard.table::<MethodRow>(), columns)?;
    let fit = snapshot.manifest.tags.get(tag);
    let mut tagged = Vec::new();
    let mut rollups = Vec::new();
    for rows in rows.chunk_by(|a, b| a.path == b.path) {
        let before = tagged.len();
        for row in rows {
            if let Some(&score) = scores.get(&row.method_id) {
                tagged.push(TaggedMethod {
                    score,
                    known: fit.is_some_and(|it| it.is_known(score)),
                    method: row.into(),
                });
            }
        }
        let package = Some(files[files.partition_point(|file| file.path < rows[0].path)].package.clone());
        rollups.push(Rollup { repo: repo.clone(), package, tagged: tagged.len() - before, methods: rows.len() });
    }
    Ok((tagged, rollups))
}

pub fn explain(snapshot: &Snapshot, tag: &str, methods: Vec<TaggedMethod>) -> Result<Vec<Match>> {
    let weights = snapshot.manifest.tags.get(tag).and_then(|fit| fit.pattern.as_ref()).map(Pattern::weights);
    let explain = |tagged: TaggedMethod| {
        let source = methods::source_of(snapshot, &tagged.method)?;
        let start_line = tagged.method.start_line.unwrap_or_default();
        let lines = weights.as_ref().map(|it| lines::in_method(&source, start_line, |method| it.lines(method)));
        Ok(Match { tagged, source, lines: lines.unwrap_or_default() })
    };
    methods.into_par_iter().map(explain).collect()
}

type Rollups = BTreeMap<(Text, Option<Text>), Rollup>;

fn add_to(rollups: &mut Rollups, part: Rollup) {
    let Rollup { tagged, methods, .. } = part;
    let key = (part.repo.clone(), part.package.clone());
    let rollup = rollups.entry(key).or_insert(Rollup { tagged: 0, methods: 0, ..part });
    rollup.tagged += tagged;
    rollup.methods += methods;
}

fn most_tagged_first(rollups: Rollups) -> Vec<Rollup> {
    rollups.into_values().sorted_by_key(|rollup| std::cmp::Reverse(rollup.tagged)).collect()
}
