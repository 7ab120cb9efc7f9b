//! `tag`.

use itertools::Itertools;
use serde_json::json;

use super::args::TagArgs;
use super::output::{self, Bar, note, say};
use super::shared::Shared;
use crate::api::questions::tag::{Tagged, indexed_file, quality};
use crate::api::questions::tags::Tags;
use crate::api::words::count;
use crate::api::{Context, Printout, Question};
use crate::error::{Error, IoContext, Result};
use crate::index::{Indexer, Request, Resources};
use crate::models::labels::Absentees;
use crate::models::tags::TagFolder;
use crate::models::tags::examples::Passage;
use crate::models::tags::fit;
use crate::neurons::property::Property;
use crate::neurons::tags::Tag;
use crate::progress::Silent;
use crate::query::Snapshot;

pub fn run(shared: &Shared, args: TagArgs) -> Result<()> {
    let snapshot = shared.snapshot()?;
    let folder = TagFolder::of_snapshot(&snapshot)?;
    let Some(name) = args.name.as_deref() else { return list(shared, snapshot, &folder) };
    let path = folder.path(name)?;
    if args.remove {
        if !path.exists() {
            folder.read(name)?;
        }
        std::fs::remove_file(&path).doing("remove", &path)?;
        note!("Removed {}.", path.display());
        return publish(shared).map(drop);
    }
    let question = Tagged { tag: name.into(), inferred: args.inferred, offset: 0, limit: args.limit };
    let defined = if args.examples.is_empty() {
        args.property.given()
    } else {
        Some(Property::Examples { like: args.examples, unlike: args.unlike.clone() })
    };
    let network = args.network.as_deref();
    let mut tag = match defined {
        Some(definition) => {
            let mut tag = fit::fit_tag(&snapshot, definition, args.balanced, network, &mut Absentees::Refuse)?;
            if let Ok(old) = folder.read(name) {
                if old.definition != tag.definition {
                    note!("note: this replaces the earlier definition: {}", old.definition);
                }
                tag.add_fits_of(old);
            }
            tag
        }
        None if args.refit || !args.unlike.is_empty() => {
            for mistake in &args.unlike {
                Passage::find(&snapshot, mistake)?;
            }
            let mut old = folder.read(name)?;
            old.definition = corrected(old.definition, args.unlike)?;
            old.balanced |= args.balanced;
            refit(&snapshot, name, &old, network)?
        }
        None => return show(shared, snapshot, &folder, &question),
    };
    fit_to_other_heads(&snapshot, name, &mut tag)?;
    folder.write(name, &tag)?;
    publish(shared)?;
    show(shared, shared.snapshot()?, &folder, &question)
}

fn refit(snapshot: &Snapshot, name: &str, tag: &Tag, network: Option<&str>) -> Result<Tag> {
    let mut absentees = Absentees::Skip(Vec::new());
    let refitted = fit::refit_tag(snapshot, tag, network, &mut absentees)?;
    if let Some(text) = absentees.note(name) {
        note!("note: {text}");
    }
    Ok(refitted)
}

/// Drops the fits to an earlier definition, and gives each head that has other models a fit to this one.
fn fit_to_other_heads(snapshot: &Snapshot, name: &str, tag: &mut Tag) -> Result<()> {
    tag.other_fits.retain(|other| other.fitted_to == tag.fitted_to);
    let folder = TagFolder::of_snapshot(snapshot)?;
    for head in snapshot.store.heads()? {
        let manifest = snapshot.store.existing_manifest(&head)?;
        let other = Snapshot::new(snapshot.store.clone(), head, manifest);
        let models = &other.manifest.models;
        let shares_folder = TagFolder::of_snapshot(&other).is_ok_and(|theirs| theirs.0 == folder.0);
        if !shares_folder || models.networks.is_empty() || tag.fits().any(|fit| models.suit(fit)) {
            continue;
        }
        match refit(&other, name, tag, None) {
            Ok(theirs) => tag.add_fits_of(theirs),
            Err(error) => {
                let head = other.head.name().unwrap_or("default");
                note!("note: the head {head} has other models, and gets no rows for this tag: {}", error.cause);
            }
        }
    }
    Ok(())
}

fn corrected(mut definition: Property, mistakes: Vec<String>) -> Result<Property> {
    match &mut definition {
        Property::Examples { unlike, .. } => unlike.extend(mistakes),
        _ if mistakes.is_empty() => {}
        other => {
            return Err(Error::usage(format!(
                "--not corrects a tag that is made of examples, and this one is: {other}"
            ))
            .hint("define it again with a narrower property, or with --labels"));
        }
    }
    Ok(definition)
}

/// Brings the index up to date, so that its `tags` view follows the files.
fn publish(shared: &Shared) -> Result<()> {
    let request = Request { head: Some(shared.head()), ..Request::default() };
    match Indexer::open(shared.dir, &request, Resources::default()) {
        Ok(mut indexer) => indexer
            .update(&shared.head(), &Bar::new())
            .map(drop)
            .map_err(|error: Error| error.about("the tag's file is saved, but the index was not updated")),
        // A watcher has the index, and reads the files within seconds.
        Err(error) => {
            note!("note: the `tags` view changes with the next snapshot, since {}", error.cause);
            Ok(())
        }
    }
}

fn list(shared: &Shared, snapshot: Snapshot, folder: &TagFolder) -> Result<()> {
    let counts = Tags { offset: 0, limit: usize::MAX }.answer(&Context::for_command(snapshot, &Silent))?.results;
    let methods_of = |name: &str| counts.iter().find(|tag| tag.name == name).map(|tag| tag.methods);
    let tags = folder.read_all()?;
    if shared.json {
        let describe = |(name, tag): (&String, _)| json!({ "name": name, "tag": tag, "methods": methods_of(name) });
        output::json(&json!({ "tags": tags.iter().map(describe).collect_vec() }));
        return Ok(());
    }
    if tags.is_empty() {
        note!("There are no tags in {}. Define one with `dendra tag NAME METHOD METHOD METHOD`.", folder.0.display());
    }
    let width = tags.keys().map(|name| name.chars().count()).max().unwrap_or_default();
    for (name, tag) in &tags {
        let methods = methods_of(name).map_or("no rows".into(), |methods| count(methods, "method"));
        say!("{name:width$}  {methods:>15}  {}", tag.definition);
    }
    Ok(())
}

fn show(shared: &Shared, snapshot: Snapshot, folder: &TagFolder, question: &Tagged) -> Result<()> {
    let name = question.tag.as_str();
    let context = Context::for_command(snapshot, &Silent);
    let manifest = &context.snapshot().manifest;
    let path = folder.path(name)?;
    let mut tag = folder.read(name)?;
    tag.prefer(|fit| manifest.models.suit(fit));
    let is_current = indexed_file(context.snapshot(), name).is_some();
    let answer = question.answer(&context)?;
    if shared.json {
        output::json(&json!({
            "name": name,
            "file": path.display().to_string(),
            "tag": tag,
            "is_current": is_current,
            "count": answer.count,
            "known": answer.known,
            "tagged": { "methods": answer.page.results, "repos": answer.repos, "packages": answer.packages },
        }));
        return Ok(());
    }
    say!("{name}: {}, in {}", tag.definition, path.display());
    describe_fit(&tag);
    if is_current {
        let mut out = Printout::new(context.snapshot());
        out.line("");
        question.print(&answer, &mut out);
        output::print(&out);
    } else if tag.fit.is_some_and(|fit| manifest.models.suit(&fit)) {
        say!("The index has no rows for this fit yet. `watch` adds them in seconds, or else run `dendra index`.");
    } else {
        say!("The index has no rows for this fit. Run `dendra tag {name} --refit`.");
    }
    Ok(())
}

fn describe_fit(tag: &Tag) {
    let Some(fit) = &tag.fit else { return };
    if let Some(pattern) = &fit.pattern {
        say!("\nThey share:");
        for line in pattern.skeleton.lines() {
            say!("    {line}");
        }
        say!("");
    } else {
        let name = |name: &Option<String>| name.as_ref().map_or(String::new(), |name| format!(" \"{name}\""));
        let neurons = fit.neurons.iter().map(|it| format!("{}:{}{}", it.layer, it.neuron, name(&it.name))).join(", ");
        say!("Neurons of {}: {neurons}", fit.network);
    }
    if let Some(quality) = quality(tag) {
        say!("{quality}");
    }
}
