//! Which methods of a snapshot have a property.

use std::path::Path;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::sheet::{Sheet, plain_number};
use crate::error::{Error, ErrorKind, Result};
use crate::facts::{MethodId, Text, fingerprint};
use crate::neurons::property::{Property, Traits};
use crate::tables::read::Snapshot;
use crate::tables::read::methods::{self, CallPatterns};
use crate::tables::{CallRow, MethodRow};

/// The fewest methods that a property needs in each class.
pub const MIN_CLASS: usize = 10;
const LISTED_MISTAKES: usize = 5;

/// What a probe needs to know of a method.
#[derive(Debug, Clone)]
pub struct Subject {
    pub id: MethodId,
    pub body_hash: i64,
    /// Its shard's position.
    pub shard: usize,
    /// A hash of its path. Methods of one file are alike, so they stay on one side of any split.
    pub file: u64,
    pub name: Text,
    pub lines: i32,
    complexity: i32,
    annotations: Vec<Text>,
    /// A method with a body, as opposed to a constructor, an initialiser or a bare declaration.
    pub is_ordinary: bool,
}

/// Distinct methods without the property and with it, each class in a fixed pseudo-random order.
pub type Classes<'s> = [Vec<&'s Subject>; 2];

/// What becomes of a method that a property lists, and the snapshot does not have.
pub enum Absentees {
    /// For a property that was just typed, where it is a mistake.
    Refuse,
    /// For one that was saved, since methods come and go. Each is described here.
    Skip(Vec<String>),
}

impl Absentees {
    /// `None` for one that is skipped.
    pub(crate) fn admit<T>(&mut self, found: Result<T>) -> Result<Option<T>> {
        match (found, self) {
            (Err(error), Self::Skip(skipped)) if error.kind == ErrorKind::NotFound => {
                skipped.push(error.cause.lines().next().unwrap_or_default().into());
                Ok(None)
            }
            (found, _) => found.map(Some),
        }
    }

    pub fn note(&self, tag: &str) -> Option<String> {
        let Self::Skip(skipped) = self else { return None };
        let first = skipped.first()?;
        Some(format!("the tag {tag} was fitted without {} of its methods; the first: {first}", skipped.len()))
    }
}

/// Whether a method has a property, or `None` if it is left out.
type Labeller<'p> = Box<dyn Fn(&Subject) -> Option<bool> + 'p>;

pub fn subjects(snapshot: &Snapshot) -> Result<Vec<Subject>> {
    const COLUMNS: &[&str] = &[
        "method_id",
        "path",
        "name",
        "kind",
        "annotations",
        "start_line",
        "end_line",
        "complexity",
        "body_hash",
        "source",
    ];
    let read = |(at, shard): (usize, &crate::store::Shard)| {
        let subject = |row: MethodRow| Subject {
            id: row.method_id,
            body_hash: row.body_hash,
            shard: at,
            file: fingerprint(&row.path),
            is_ordinary: row.kind == "method" && row.source.ends_with('}'),
            name: row.name,
            lines: row.end_line - row.start_line + 1,
            complexity: row.complexity,
            annotations: row.annotations,
        };
        Ok(snapshot.store.read_columns(shard.table::<MethodRow>(), COLUMNS)?.into_iter().map(subject).collect())
    };
    let parts: Vec<Vec<Subject>> = snapshot.shards().into_par_iter().enumerate().map(read).collect::<Result<_>>()?;
    Ok(parts.into_iter().flatten().collect())
}

/// Fails unless each class has `least` methods. `only_ordinary` does not apply to methods that the user listed.
pub fn of_property<'s>(
    snapshot: &Snapshot,
    all: &'s [Subject],
    property: &Property,
    only_ordinary: bool,
    least: usize,
    absentees: &mut Absentees,
) -> Result<Classes<'s>> {
    let label = labeller(snapshot, all, property, absentees)?;
    let wanted = all.iter().filter(|it| it.is_ordinary || !only_ordinary || property.is_listed());
    let mut labelled = wanted.filter_map(|subject| Some((subject, label(subject)?))).collect_vec();
    // Of copies that are labelled differently, the one with the property stays.
    labelled.sort_unstable_by_key(|(subject, label)| (subject.body_hash, !label, subject.id));
    labelled.dedup_by_key(|(subject, _)| subject.body_hash);
    let mut classes = Classes::default();
    for (subject, label) in labelled {
        classes[usize::from(label)].push(subject);
    }
    let (cause, hint) = match classes.each_ref().map(Vec::len) {
        [_, 0] => ("no method has the property".into(), "check its spelling, or widen it"),
        [0, _] => ("every method has the property, so there is only one class".into(), "label some that lack it"),
        [_, few] if few < least => {
            (format!("too few examples: the property holds for only {few}"), "widen it, or add more")
        }
        [few, _] if few < least => (format!("too few counterexamples: the property fails for only {few}"), "add more"),
        _ => return Ok(classes),
    };
    Err(Error::not_found(cause).about(property).hint(format!("{hint}; each class needs {least} distinct methods")))
}

fn labeller<'p>(
    snapshot: &Snapshot,
    all: &[Subject],
    property: &'p Property,
    absentees: &mut Absentees,
) -> Result<Labeller<'p>> {
    let by_id = |labels: FxHashMap<MethodId, bool>, others: Option<bool>| {
        Box::new(move |it: &Subject| labels.get(&it.id).copied().or(others))
    };
    Ok(match property {
        Property::Complexity(_) | Property::Name(_) | Property::Annotation(_) | Property::Random => Box::new(|it| {
            let Subject { name, annotations, complexity, body_hash, .. } = it;
            Some(property.holds(&Traits { name, annotations, complexity: *complexity, body_hash: *body_hash }))
        }),
        Property::Calls(targets) => {
            let patterns = CallPatterns::new(targets);
            let caller = |call: CallRow| patterns.matches(&call).then_some((call.method_id?, true));
            by_id(snapshot.scan(CallPatterns::COLUMNS, caller)?.into_iter().collect(), Some(false))
        }
        Property::Examples { .. } | Property::Labels(_) => {
            let Listed { labels, others } = listed(snapshot, all, property, absentees)?;
            by_id(labels, others)
        }
    })
}

/// The methods that a property names.
#[derive(Default)]
pub struct Listed {
    pub labels: FxHashMap<MethodId, bool>,
    /// How all the other methods count in a fit.
    others: Option<bool>,
}

pub fn listed(snapshot: &Snapshot, all: &[Subject], property: &Property, absentees: &mut Absentees) -> Result<Listed> {
    match property {
        Property::Examples { like, unlike } => {
            let named = like.iter().map(|name| (name, true)).chain(unlike.iter().map(|name| (name, false)));
            let mut labels = FxHashMap::default();
            for (name, label) in named {
                if let Some(id) = absentees.admit(indexed_id(snapshot, name))? {
                    labels.insert(id, label);
                }
            }
            Ok(Listed { labels, others: Some(false) })
        }
        Property::Labels(file) => {
            let sheet = Sheet::read(file, &["method_id", "method", "path"])?;
            // A plain list says that its methods have the property, and no others.
            let others = sheet.column("label").is_none().then_some(false);
            Ok(Listed { labels: labels_in(snapshot, &sheet, file, all, absentees)?, others })
        }
        _ => Ok(Listed::default()),
    }
}

pub fn indexed_id(snapshot: &Snapshot, name: &str) -> Result<MethodId> {
    methods::find_one(snapshot, name)?
        .method_id
        .ok_or_else(|| Error::not_found(format!("`{name}` has no source in the index")))
}

fn labels_in(
    snapshot: &Snapshot,
    sheet: &Sheet,
    file: &Path,
    all: &[Subject],
    absentees: &mut Absentees,
) -> Result<FxHashMap<MethodId, bool>> {
    let [id, method, path, label] = ["method_id", "method", "path", "label"].map(|name| sheet.column(name));
    let place = path.zip(sheet.column("start_line").or(sheet.column("line")));
    if id.is_none() && method.is_none() && place.is_none() {
        return Err(Error::not_found(format!(
            "{} names no method: its columns are [{}]",
            file.display(),
            sheet.columns.join(", ")
        ))
        .hint("its heading must name a column `method_id`, or `method`, or both `path` and `start_line`"));
    }
    let known: FxHashSet<MethodId> = all.iter().map(|it| it.id).collect();
    let read = |cells: &[String]| {
        let cell = |at: usize| cells.get(at).map_or("", String::as_str);
        let label = match label.map(|at| plain_number(cell(at)).to_lowercase()).as_deref() {
            None | Some("true" | "yes" | "y" | "t" | "1") => true,
            Some("false" | "no" | "n" | "f" | "0") => false,
            Some("") => return Ok(None),
            Some(other) => {
                return Err(Error::usage(format!("the label `{other}` is neither true nor false; write 1 or 0")));
            }
        };
        let by_name = method
            .map(|at| cell(at).into())
            .or(place.map(|(path, line)| format!("{}:{}", cell(path), plain_number(cell(line)))));
        let id = match (id.map(|at| plain_number(cell(at))), by_name) {
            (Some(id), _) if id.parse().is_ok_and(|id| known.contains(&id)) => id.parse().unwrap_or_default(),
            (_, Some(name)) => indexed_id(snapshot, &name)?,
            (Some(id), _) if id.contains(['E', 'e']) || id.ends_with("000") => {
                return Err(Error::not_found(format!(
                    "a spreadsheet has rounded the id `{id}`; keep that column as text, or add `path` and `start_line`"
                )));
            }
            (id, _) => return Err(Error::not_found(format!("no method has the id `{}`", id.unwrap_or_default()))),
        };
        Ok(Some((id, label)))
    };
    let mut labels = FxHashMap::default();
    let mut mistakes = Vec::new();
    for (number, row) in sheet.rows.par_iter().map(|(number, cells)| (number, read(cells))).collect::<Vec<_>>() {
        match absentees.admit(row).map(Option::flatten) {
            Ok(Some((id, label))) if labels.insert(id, label) == Some(!label) => {
                mistakes.push(format!("row {number}: an earlier row gives this method the other label"));
            }
            Ok(_) => {}
            Err(mistake) => {
                mistakes.push(format!("row {number}: {}", mistake.cause.lines().next().unwrap_or_default()));
            }
        }
    }
    if mistakes.is_empty() {
        return Ok(labels);
    }
    let listed = mistakes.iter().take(LISTED_MISTAKES).join("\n  ");
    Err(Error::not_found(format!("{} of the rows in {} cannot be used:\n  {listed}", mistakes.len(), file.display()))
        .hint("correct or delete them; methods must be those of the indexed commit"))
}
