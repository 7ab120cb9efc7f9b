//! `eval`.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use clap::ValueEnum;
use itertools::Itertools;
use serde_json::json;

use super::args::{CompletionTrial, Experiment, NaturalnessTrial, RankerName, SearchTrial, TrialArgs};
use super::output::{self, Bar, note, say};
use super::shared::Shared;
use crate::api::words::{count, percent};
use crate::complete::ngram::Smoothing;
use crate::error::{Error, IoContext, Result};
use crate::eval;
use crate::eval::naturalness::{Curve, ORDERS};
use crate::eval::search::{Judgement, Score};
use crate::query::Snapshot;
use crate::search::Kind;
use crate::web::{self, Plot};

pub fn run(shared: &Shared, experiment: Experiment) -> Result<()> {
    let snapshot = shared.snapshot()?;
    match experiment {
        Experiment::Completion(trial) => completion(shared, snapshot, &trial)?,
        Experiment::Naturalness(trial) => naturalness(shared, &snapshot, &trial)?,
        Experiment::Search(trial) => search(shared, snapshot.into(), &trial)?,
        Experiment::Neurons { network, pick_on_test } => {
            let found = eval::neurons::evaluate(
                &snapshot,
                network.as_deref(),
                super::neurons::protocol(pick_on_test),
                &Bar::new(),
            )?;
            if shared.json {
                output::json(&found);
            } else {
                print_behaviours(&found.behaviours);
                found.tables.iter().for_each(print_neurons);
                for reason in &found.skipped {
                    note!("note: left out {reason}");
                }
            }
        }
    }
    Ok(())
}

impl TrialArgs {
    fn corpus(&self) -> Result<Option<Snapshot>> {
        self.corpus.as_ref().map(|dir| Snapshot::open(dir, &Default::default())).transpose()
    }

    fn plot(&self, title: &'static str, plots: impl Iterator<Item = Plot>) -> Result<()> {
        let Some(path) = &self.plots else { return Ok(()) };
        std::fs::write(path, web::plots(title, &plots.collect_vec())).doing("write", path)
    }
}

/// As it is spelled in JSON.
fn word(value: &impl serde::Serialize) -> String {
    json!(value).as_str().unwrap_or_default().into()
}

fn completion(shared: &Shared, snapshot: Snapshot, trial: &CompletionTrial) -> Result<()> {
    let rankers = if trial.ranker.is_empty() { RankerName::value_variants() } else { &trial.ranker };
    let experiment = eval::completion::Experiment {
        modes: trial.mode.iter().map(|&mode| mode.into()).collect(),
        rankers: rankers.iter().map(|&ranker| ranker.into()).collect(),
        sites: trial.sites.get(),
        seed: trial.seed,
        corpus: trial.common.corpus()?.map(Arc::new),
        model: trial.weights.load()?,
    };
    let found = eval::completion::evaluate(snapshot.into(), &experiment, &Bar::new())?;
    if shared.json {
        output::json(&found);
    } else {
        say!("project  ranker       sites  MRR@10    R@1    R@5   R@10  median ms  99th ms");
        for it in &found.scores {
            let mode = word(&it.mode);
            let ranker = word(&it.ranker);
            let recall = [1, 5, 10].map(|k| format!("{:7.3}", it.recall[k - 1])).concat();
            say!("{mode:9}{ranker:11}{:>7}{:>8.3}{recall}{:>11.2}{:>9.2}", it.sites, it.mrr, it.median_ms, it.p99_ms);
        }
        for text in &found.notes {
            note!("note: {text}");
        }
    }
    let plots = found.scores.chunk_by(|a, b| a.mode == b.mode).map(|scores| {
        let series = scores.iter().map(|it| (format!("{} (MRR {:.2})", word(&it.ranker), it.mrr), &it.recall[..]));
        Plot::new(format!("Recall@k: {}", word(&scores[0].mode)), "k", 1, series)
    });
    trial.common.plot("Completion", plots)
}

fn naturalness(shared: &Shared, snapshot: &Snapshot, trial: &NaturalnessTrial) -> Result<()> {
    let smoothing = if trial.kneser_ney { Smoothing::KneserNey } else { Smoothing::JelinekMercer };
    let mut curves = eval::naturalness::evaluate(snapshot, trial.common.corpus()?.as_ref(), smoothing)?;
    curves.sort_by(|a, b| a.project.cmp(&b.project));
    let projects = || curves.chunk_by(|a, b| a.project == b.project);
    if shared.json {
        output::json(&json!({ "orders": ORDERS.collect_vec(), "curves": curves }));
    } else {
        for curves in projects() {
            let known = |it: &Curve| {
                format!(
                    "{} of its {} ({} of the distinct ones)",
                    percent(it.coverage),
                    word(&it.words),
                    percent(it.vocabulary_coverage)
                )
            };
            say!("{}: the model knows {}.", curves[0].project, curves.iter().map(known).join(", and "));
            say!("{:16}{}", "bits, by order", ORDERS.map(|order| format!("{order:>7}")).join(""));
            for (name, bits) in lines(curves) {
                say!("{name:16}{}", bits.iter().map(|bits| format!("{bits:>7.2}")).join(""));
            }
            say!("");
        }
    }
    let plot = |curves: &[Curve]| {
        Plot::new(format!("Bits for each word: {}", curves[0].project), "order", *ORDERS.start(), lines(curves))
    };
    trial.common.plot("Naturalness", projects().map(plot))
}

fn lines(curves: &[Curve]) -> impl Iterator<Item = (String, &[f64])> {
    curves.iter().flat_map(|it| {
        [(word(&it.words), &it.with_unknown[..]), (format!("known {}", word(&it.words)), &it.without_unknown)]
    })
}

fn search(shared: &Shared, snapshot: Arc<Snapshot>, trial: &SearchTrial) -> Result<()> {
    let file =
        trial.signals.as_ref().map(|path| Ok::<_, Error>((std::fs::File::create(path).doing("write", path)?, path)));
    let mut learn = file.transpose()?.map(|(mut file, path)| {
        move |lesson: eval::search::Lesson| {
            file.write_all(format!("{}\n", json!(lesson)).as_bytes()).doing("write", path)
        }
    });
    let learn = learn.as_mut().map(|it| it as _);
    if let Some(path) = &trial.judgements {
        return judged_search(shared, &snapshot, path, trial.files, learn);
    }
    let scores = eval::search::evaluate(&snapshot, trial.queries.get(), learn, &Bar::new())?;
    if shared.json {
        output::json(&json!({ "scores": scores }));
    } else {
        print_search_scores(&scores);
    }
    Ok(())
}

fn print_search_scores(scores: &[Score]) {
    say!("finding         queries  first  MRR@10   R@10  BM25's MRR  median ms");
    for Score { task, queries, first, mrr, recall_at_10, bm25_mrr, median_ms, .. } in scores {
        say!("{:16}{queries:>7}{first:>7.3}{mrr:>8.3}{recall_at_10:>7.3}{bm25_mrr:>12.3}{median_ms:>11.2}", word(task));
    }
}

fn judged_search(
    shared: &Shared,
    snapshot: &Arc<Snapshot>,
    path: &Path,
    files: bool,
    learn: eval::search::Learn,
) -> Result<()> {
    let bytes = std::fs::read(path).doing("read", path)?;
    let judgements = serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0);
    let mut judgements: Vec<Judgement> = judgements.map_err(|cause| Error::new(cause).about(path.display()))?;
    for judgement in &mut judgements {
        judgement.kind = files.then_some(Kind::File);
    }
    let (score, judged) = eval::search::judge(snapshot, &judgements, learn, &Bar::new())?;
    if shared.json {
        let mut answer = json!(score);
        answer["queries"] = json!(judged);
        output::json(&answer);
    } else {
        say!("NDCG@10  by file");
        for it in &judged {
            say!("{:7.3}{:9.3}  {}", it.ndcg, it.ndcg_by_file, it.query.lines().next().unwrap_or_default());
        }
        say!("{:7.3}{:9.3}  the mean\n", score.ndcg, score.ndcg_by_file);
        print_search_scores(&[score]);
    }
    Ok(())
}

fn print_behaviours(rows: &[eval::behaviours::Row]) {
    if rows.is_empty() {
        return;
    }
    say!("{:37}best 20 of a      whole tag", "");
    say!("{:28}methods    tag  neuron  precision  recall  estimate is off by", "behaviour");
    let figures = |row: &eval::behaviours::Row| {
        [row.tag.tag, row.neuron, row.tag.precision, row.tag.recall, row.tag.estimate_error]
    };
    let print = |name: &str, methods: String, [tag, neuron, precision, recall, error]: [f64; 5]| {
        say!("{name:28}{methods:>7}  {tag:>5.2}  {neuron:>6.2}  {precision:>9.2}  {recall:>6.2}  {error:>18.2}");
    };
    for row in rows {
        print(row.behaviour, row.methods.to_string(), figures(row));
    }
    let mean = |column: usize| rows.iter().map(|row| figures(row)[column]).sum::<f64>() / rows.len() as f64;
    print("mean", String::new(), std::array::from_fn(mean));
    say!("");
}

fn print_neurons(table: &eval::neurons::Table) {
    let network = table.network.as_ref().map_or("its own dimensions".into(), |name| format!("the network {name}"));
    say!("{}, through {network}. Accuracy in %.", table.embedding);
    say!("{:42}method     one neuron       8 neurons", "");
    say!("{:26}methods  paper  length  visible  masked  visible  masked", "");
    let figures =
        |row: &eval::neurons::Row| [row.paper, row.method_length, row.neuron[0], row.neuron[1], row.tag[0], row.tag[1]];
    let print = |label: &str, methods: String, figures: [f64; 6]| {
        let [paper, length, visible, masked, tag, masked_tag] = figures.map(|share| 100.0 * share);
        say!("{label:26}{methods:>7}{paper:>7.1}{length:>8.1}{visible:>9.1}{masked:>8.1}{tag:>9.1}{masked_tag:>8.1}");
    };
    for row in &table.rows {
        print(&row.property, row.positives.to_string(), figures(row));
    }
    let names: Vec<_> = table.rows.iter().filter(|row| row.is_about_names).map(figures).collect();
    if !names.is_empty() {
        let mean = std::array::from_fn(|at| names.iter().map(|row| row[at]).sum::<f64>() / names.len() as f64);
        print(&format!("mean of {}", count(names.len(), "name row")), String::new(), mean);
    }
    if let Some(eval::neurons::Names { named_neurons, distinct, holding }) = &table.names {
        let named = count(*named_neurons, "neuron");
        let holding = holding.len();
        say!(
            "{named} have names, {distinct} of them distinct; {holding} hold for 80% of a neuron's top 50 methods here."
        );
    }
    say!("");
}
