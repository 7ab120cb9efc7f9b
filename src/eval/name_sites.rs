//! Uses of names of any kind to train or test a ranker on, each as its file stood just before the name was typed.

use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;

use crate::error::Result;
use crate::facts::{FilePath, fingerprint};
use crate::java::layout::Layout;
use crate::query::editor::meanings::{Meaning, Occurrence};
use crate::query::editor::sources::Source;
use crate::query::{Symbol, Workspace};
use crate::tables::FileRow;

pub struct Site {
    pub text: Arc<str>,
    pub range: Range<usize>,
    /// Where the member that it is in ends.
    pub member_end: usize,
    pub is_call: bool,
    /// If it names a type.
    pub dotted_type: Option<String>,
}

/// Up to `count`. A longer file is likelier to be drawn.
pub fn files(workspace: &Workspace, count: usize) -> Result<Vec<FilePath>> {
    let weighted = |row: FileRow| {
        let chance = fingerprint(&row.path) / u64::try_from(row.lines).ok()?.clamp(1, 1000);
        (row.problem.is_none() && row.path.ends_with(".java")).then(|| (chance, FilePath::new(&row.repo, &row.path)))
    };
    let all = workspace.snapshot.scan(&["repo", "path", "lines", "problem"], weighted)?;
    Ok(all.into_iter().k_smallest(count).map(|(_, file)| file).sorted().collect())
}

/// Up to `count` of those in the file's members.
pub fn draw(workspace: &Workspace, file: &FilePath, count: usize, rng: &mut fastrand::Rng) -> Result<Vec<Site>> {
    let Some(text) = workspace.indexed_text(file)?.map(Arc::<str>::from) else { return Ok(Vec::new()) };
    let meanings = workspace.meanings(&Source { path: Default::default(), file: file.clone(), text: text.clone() })?;
    let members = Layout::of(&text).members;
    let mut sites = Vec::new();
    let mut add = |range: &Range<usize>, is_call, dotted_type| {
        let member = members[..members.partition_point(|it| it.text.start <= range.start)].last();
        if let Some(member) = member.filter(|it| it.text.end > range.start && it.class.is_some()) {
            sites.push(Site {
                text: text.clone(),
                range: range.clone(),
                member_end: member.text.end,
                is_call,
                dotted_type,
            });
        }
    };
    for same in meanings.occurrences.chunk_by(|a, b| a.range == b.range).filter(|same| !same[0].is_declaration) {
        // That of a creation is its type.
        let Occurrence { range, meaning, .. } = &same[same.len() - 1];
        match meaning {
            Meaning::Symbol(Symbol::Method(method)) if method.kind != "method" => {}
            Meaning::Symbol(Symbol::Method(_)) | Meaning::Accessor(..) => add(range, true, None),
            Meaning::Symbol(Symbol::Type(ty)) => add(range, false, Some(ty.type_name.replace('$', "."))),
            Meaning::Symbol(Symbol::Field(_)) | Meaning::Local(_) => add(range, false, None),
        }
    }
    // Without these, the ranker would learn that a guess is never right.
    for range in &meanings.unresolved_calls {
        add(range, true, None);
    }
    Ok(rng.choose_multiple(sites, count))
}

impl Site {
    pub fn name(&self) -> &str {
        &self.text[self.range.clone()]
    }

    /// The text with only so many letters of the name, and the cursor. A type's first use has no import yet.
    pub fn buffer(&self, letters: usize) -> (String, usize) {
        let name = self.name();
        let mut before = self.text[..self.range.start].to_owned();
        if let Some(import) = self.dotted_type.as_ref().map(|dotted| format!("import {dotted};")) {
            let without = before.replacen(&import, "", 1);
            let has_name = |text: &str| crate::java::lexer::tokens(text).any(|token| token.text == name);
            if !has_name(&without) && !has_name(&self.text[self.member_end..]) {
                before = without;
            }
        }
        before.extend(name.chars().take(letters));
        let offset = before.len();
        (before + &self.text[self.range.end..], offset)
    }
}
