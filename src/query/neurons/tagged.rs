//! Where the methods of a tag are.

use std::collections::BTreeMap;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::lines;
use super::ranking::methods_in;
use crate::derived::digests;
use crate::error::Result;
use crate::facts::{MethodId, Text};
use crate::neurons::pattern::Pattern;
use crate::store::Shard;
use crate::tables::read::{Method, Snapshot};
use crate::tables::{FileRow, MethodRow, TagRow};

#[derive(Debug)]
pub struct Tagged {
    /// Highest score first.
    pub methods: Vec<Scored>,
    /// Those with most tagged methods first.
    pub repos: Vec<Rollup>,
    pub packages: Vec<Rollup>,
}

/// A tagged method, whose row has not been read.
#[derive(Debug)]
pub struct Scored {
    pub score: f32,
    pub known: bool,
    id: MethodId,
    /// A position among the snapshot's shards.
    shard: usize,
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

/// What one shard has of a tag.
#[derive(Serialize, Deserialize)]
struct Digest {
    scores: Vec<(MethodId, f32)>,
    /// For each package, how many of its methods are tagged, and how many it has.
    packages: BTreeMap<Text, [usize; 2]>,
}

pub fn methods_with(snapshot: &Snapshot, tag: &str) -> Result<Tagged> {
    let digests = digests::of_shards(snapshot, &format!("tag {tag}"), |shard| digest(snapshot, shard, tag))?;
    let fit = snapshot.manifest.tags.get(tag);
    let mut methods = Vec::new();
    let mut repos = Rollups::new();
    let mut packages = Rollups::new();
    for (shard, ((source, _), digest)) in snapshot.manifest.shards().zip(digests).enumerate() {
        for (id, score) in digest.scores {
            methods.push(Scored { score, known: fit.is_some_and(|fit| fit.is_known(score)), id, shard });
        }
        for (package, [tagged, methods]) in digest.packages {
            let rollup = |package| Rollup { repo: source.name.clone(), package, tagged, methods };
            add_to(&mut repos, rollup(None));
            add_to(&mut packages, rollup(Some(package)));
        }
    }
    methods.sort_by(|a, b| b.score.total_cmp(&a.score));
    packages.retain(|_, rollup| rollup.tagged > 0);
    Ok(Tagged { methods, repos: most_tagged_first(repos), packages: most_tagged_first(packages) })
}

fn digest(snapshot: &Snapshot, shard: &Shard, tag: &str) -> Result<Digest> {
    let files = snapshot.rows::<FileRow>(Some(shard), &["path", "package"])?;
    let tags = snapshot.rows::<TagRow>(Some(shard), TagRow::COLUMNS)?;
    let scores: FxHashMap<_, _> =
        tags.iter().filter(|row| row.tag == tag).map(|row| (row.method_id, row.score)).collect();
    let rows = snapshot.store.read_columns::<MethodRow>(shard.table::<MethodRow>(), &["method_id", "path"])?;
    let mut digest = Digest { scores: Vec::new(), packages: BTreeMap::new() };
    for rows in rows.chunk_by(|a, b| a.path == b.path) {
        let before = digest.scores.len();
        digest.scores.extend(rows.iter().filter_map(|row| Some((row.method_id, *scores.get(&row.method_id)?))));
        let package = files[files.partition_point(|file| file.path < rows[0].path)].package.clone();
        let [tagged, methods] = digest.packages.entry(package).or_default();
        *tagged += digest.scores.len() - before;
        *methods += rows.len();
    }
    Ok(digest)
}

pub fn explain(snapshot: &Snapshot, tag: &str, methods: &[Scored]) -> Result<Vec<Match>> {
    let weights = snapshot.manifest.tags.get(tag).and_then(|fit| fit.pattern.as_ref()).map(Pattern::weights);
    let rows = methods_in(snapshot, methods.iter().map(|method| (method.shard, method.id)), |row| row)?;
    let explain = |&Scored { score, known, id, .. }: &Scored| {
        let row = &rows[&id];
        let lines = weights.as_ref().map(|it| lines::in_method(&row.source, row.start_line, |method| it.lines(method)));
        let tagged = TaggedMethod { score, known, method: row.into() };
        Match { tagged, source: row.source.clone(), lines: lines.unwrap_or_default() }
    };
    Ok(methods.par_iter().map(explain).collect())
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
