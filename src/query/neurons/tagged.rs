//! Where the methods of a tag are.

use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::Serialize;

use crate::error::Result;
use crate::facts::Text;
use crate::tables::read::methods;
use crate::tables::read::{Method, Snapshot};
use crate::tables::{FileRow, TagRow};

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
    #[serde(flatten)]
    pub method: Method,
}

#[derive(Debug, Serialize)]
pub struct Rollup {
    pub repo: Text,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub package: Option<Text>,
    pub tagged: usize,
    pub methods: usize,
}

/// How many methods have each tag of the snapshot.
pub fn counts(snapshot: &Snapshot) -> Result<BTreeMap<String, usize>> {
    let counts = snapshot.scan(&["tag"], |row: TagRow| Some(row.tag))?.into_iter().counts();
    Ok(snapshot.manifest.tags.keys().map(|tag| (tag.clone(), counts.get(tag.as_str()).copied().unwrap_or(0))).collect())
}

pub fn methods_with(snapshot: &Snapshot, tag: &str) -> Result<Tagged> {
    let mut methods = Vec::new();
    let mut repos = BTreeMap::new();
    let mut packages = BTreeMap::new();
    for shard in snapshot.shards().into_iter().map(Some) {
        let files = snapshot.rows::<FileRow>(shard, &["path", "package"])?;
        let tags = snapshot.rows::<TagRow>(shard, TagRow::COLUMNS)?;
        let scores: FxHashMap<_, _> =
            tags.iter().filter(|row| row.tag == tag).map(|row| (row.method_id, row.score)).collect();
        for row in methods::rows_in(snapshot, shard)?.iter() {
            let file = &files[files.partition_point(|file| file.path < row.path)];
            let score = scores.get(&row.method_id);
            add_to(&mut repos, &row.repo, None, score.is_some());
            add_to(&mut packages, &row.repo, Some(&file.package), score.is_some());
            if let Some(&score) = score {
                methods.push(TaggedMethod { score, method: row.into() });
            }
        }
    }
    methods.sort_by(|a, b| b.score.total_cmp(&a.score));
    packages.retain(|_, rollup| rollup.tagged > 0);
    Ok(Tagged { methods, repos: most_tagged_first(repos), packages: most_tagged_first(packages) })
}

type Rollups = BTreeMap<(Text, Option<Text>), Rollup>;

fn add_to(rollups: &mut Rollups, repo: &Text, package: Option<&Text>, is_tagged: bool) {
    let new = || Rollup { repo: repo.clone(), package: package.cloned(), tagged: 0, methods: 0 };
    let rollup = rollups.entry((repo.clone(), package.cloned())).or_insert_with(new);
    rollup.tagged += usize::from(is_tagged);
    rollup.methods += 1;
}

fn most_tagged_first(rollups: Rollups) -> Vec<Rollup> {
    rollups.into_values().sorted_by_key(|rollup| std::cmp::Reverse(rollup.tagged)).collect()
}
