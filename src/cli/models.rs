//! `train`.

use super::args::TrainArgs;
use super::output::{self, Bar, say, shell_word};
use super::shared::Shared;
use crate::api::words::{bytes, count, short_commit};
use crate::error::Result;
use crate::index::{Training, train_pack};

pub fn train(shared: &Shared, args: TrainArgs) -> Result<()> {
    let TrainArgs { sources, out, pipeline, methods, hold_out, workers } = args;
    let pipeline_flag = pipeline.iter().map(|it| format!(" --pipeline {}", shell_word(&it.to_string_lossy())));
    let flags = format!("--models {}{}", shell_word(&out.to_string_lossy()), pipeline_flag.collect::<String>());
    let held_out = hold_out.map(|names| names.into_iter().filter(|name| !name.is_empty()).collect());
    let training = Training { sources, pipeline, max_methods: methods as usize, held_out };
    let card = train_pack(&training, &out, super::shared::resources(workers), &Bar::with_losses())?;
    if shared.json {
        output::json(&card);
        return Ok(());
    }
    for source in &card.corpus {
        let commit = source.commit.as_ref().map_or(String::new(), |it| format!(" at {}", short_commit(it)));
        let role = if source.held_out { "Held out  " } else { "Trained on" };
        say!("{role} {}{commit}: {}", source.name, count(source.methods.unwrap_or_default(), "distinct method"));
    }
    for (models, measure) in
        [(&card.models.embeddings, "unknown terms"), (&card.models.networks, "reconstruction error")]
    {
        for (name, model) in models {
            let loss = model.losses.last().map(|loss| format!(", loss {loss:.3}"));
            let misfit = model.misfit.map(|share| format!(", {measure} {:.1}%", 100.0 * share));
            let held_out = model.held_out_misfit.map(|share| format!(" ({:.1}% held out)", 100.0 * share));
            let figures: String = [loss, misfit, held_out].into_iter().flatten().collect();
            say!("Model      {name}: {}, {}{figures}", model.kind(), bytes(model.object.bytes));
        }
    }
    say!("\nUse the pack with `dendra index SOURCE {flags}`.");
    Ok(())
}
