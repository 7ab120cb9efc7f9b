//! `tag`.

use itertools::Itertools;
use serde_json::json;

use super::Shared;
use super::args::TagArgs;
use super::output::{self, Bar, count, note, percent, say};
use crate::error::{Error, IoContext, Result};
use crate::index::{Indexer, Request, Resources};
use crate::neurons::property::Property;
use crate::neurons::tags::Tag;
use crate::query::{Absentees, Rollup, Snapshot};

/// With fewer, leaving some out makes a much worse tag.
const TELLING_EXAMPLES: usize = 10;

pub fn run(shared: &Shared, args: TagArgs) -> Result<()> {
    let snapshot = shared.snapshot()?;
    let (folder, Some(name)) = (snapshot.tag_folder()?, args.name.as_deref()) else { return list(shared, &snapshot) };
    let path = folder.path(name)?;
    if args.remove {
        if !path.exists() {
            folder.read(name)?;
        }
        std::fs::remove_file(&path).doing("remove", &path)?;
        note!("Removed {}.", path.display());
        return publish(shared).map(drop);
    }
    let defined = match args.examples.is_empty() {
        true => args.property.given(),
        false => Some(Property::Examples { like: args.examples, unlike: args.unlike.clone() }),
    };
    let network = args.network.as_deref();
    let mut tag = match defined {
        Some(definition) => {
            let mut tag = snapshot.fit_tag(definition, args.balanced, network, &mut Absentees::Refuse)?;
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
                snapshot.indexed_id(mistake)?;
            }
            let mut old = folder.read(name)?;
            old.definition = corrected(old.definition, args.unlike)?;
            old.balanced |= args.balanced;
            refit(&snapshot, name, &old, network)?
        }
        None => return show(shared, &snapshot, name, args.limit),
    };
    fit_to_other_heads(&snapshot, name, &mut tag)?;
    folder.write(name, &tag)?;
    publish(shared)?;
    show(shared, &shared.snapshot()?, name, args.limit)
}

fn refit(snapshot: &Snapshot, name: &str, tag: &Tag, network: Option<&str>) -> Result<Tag> {
    let mut absentees = Absentees::Skip(Vec::new());
    let refitted = snapshot.refit_tag(tag, network, &mut absentees)?;
    if let Some(text) = absentees.note(name) {
        note!("note: {text}");
    }
    Ok(refitted)
}

/// Drops the fits to an earlier definition, and gives each head that has other models a fit to this one.
fn fit_to_other_heads(snapshot: &Snapshot, name: &str, tag: &mut Tag) -> Result<()> {
    tag.other_fits.retain(|other| other.fitted_to == tag.fitted_to);
    let folder = snapshot.tag_folder()?;
    for head in snapshot.store.heads()? {
        let manifest = snapshot.store.existing_manifest(&head)?;
        let other = Snapshot { store: snapshot.store.clone(), head, manifest };
        let models = &other.manifest.models;
        let shares_folder = other.tag_folder().is_ok_and(|theirs| theirs.0 == folder.0);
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

fn list(shared: &Shared, snapshot: &Snapshot) -> Result<()> {
    let (folder, counts) = (snapshot.tag_folder()?, snapshot.tag_counts()?);
    let tags = folder.read_all()?;
    if shared.json {
        let describe = |(name, tag)| json!({ "name": name, "tag": tag, "methods": counts.get(name) });
        output::json(&json!({ "tags": tags.iter().map(describe).collect_vec() }));
    } else if tags.is_empty() {
        note!("There are no tags in {}. Define one with `dendra tag NAME METHOD METHOD METHOD`.", folder.0.display());
    }
    let width = tags.keys().map(|name| name.chars().count()).max().unwrap_or_default();
    for (name, tag) in tags.iter().filter(|_| !shared.json) {
        let methods = counts.get(name).map_or("no rows".into(), |&methods| count(methods, "method"));
        say!("{name:width$}  {methods:>15}  {}", tag.definition);
    }
    Ok(())
}

fn show(shared: &Shared, snapshot: &Snapshot, name: &str, limit: usize) -> Result<()> {
    let folder = snapshot.tag_folder()?;
    let (mut tag, mut tagged, path) = (folder.read(name)?, snapshot.tagged(name)?, folder.path(name)?);
    tag.prefer(|fit| snapshot.manifest.models.suit(fit));
    let (total, is_current) =
        (tagged.methods.len(), tag.fit.is_some() && snapshot.manifest.tags.get(name) == tag.fit.as_ref());
    tagged.methods.truncate(limit);
    if shared.json {
        let file = path.display().to_string();
        output::json(
            &json!({ "name": name, "file": file, "tag": tag, "is_current": is_current, "count": total, "tagged": tagged }),
        );
        return Ok(());
    }
    say!("{name}: {}, in {}", tag.definition, path.display());
    describe_fit(&tag);
    if !is_current {
        let is_usable = tag.fit.is_some_and(|fit| snapshot.manifest.models.suit(&fit));
        match is_usable {
            true => say!(
                "The index has no rows for this fit yet. `watch` adds them in seconds, or else run `dendra index`."
            ),
            false => say!("The index has no rows for this fit. Run `dendra tag {name} --refit`."),
        }
        return Ok(());
    }
    let rollup = |it: &Rollup| {
        let package = it.package.as_ref().map_or(String::new(), |package| format!("  {package}"));
        say!(
            "{:>7} of {:<7} {:>6}  {}{package}",
            it.tagged,
            it.methods,
            percent(it.tagged as f64 / it.methods as f64),
            it.repo
        );
    };
    say!("\n{} have it:", count(total, "method"));
    tagged.repos.iter().chain(tagged.packages.iter().take(limit)).for_each(rollup);
    say!("");
    tagged
        .methods
        .iter()
        .for_each(|it| say!("{:7.3}  {}  {}", it.score, it.method, it.method.location().unwrap_or_default()));
    Ok(())
}

fn describe_fit(tag: &Tag) {
    let (Some(fit), Some(quality)) = (&tag.fit, &tag.held_out) else { return };
    let name = |name: &Option<String>| name.as_ref().map_or(String::new(), |name| format!(" \"{name}\""));
    say!(
        "Neurons of {}: {}",
        fit.network,
        fit.neurons.iter().map(|it| format!("{}:{}{}", it.layer, it.neuron, name(&it.name))).join(", ")
    );
    let (precision, recall) = (percent(quality.precision.into()), percent(quality.recall.into()));
    match tag.definition {
        Property::Examples { .. } => {
            let (found, all) = ((quality.recall * quality.positives as f32).round(), quality.positives);
            say!(
                "Held out: fits without them find {found} of the {all} examples, with a precision of at least {precision}."
            );
            if all < TELLING_EXAMPLES {
                say!("So few examples understate the fit to all of them. Judge it by its methods, or give more.");
            }
        }
        _ => say!(
            "Held out: precision {precision} and recall {recall}, of {}.",
            count(quality.positives, "distinct method")
        ),
    }
}
