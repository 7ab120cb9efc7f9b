//! The models beside their Python peers, on the same data in one run. `PYTHON` names the interpreter that has them.

use std::collections::HashSet;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::time::Instant;

use dendra::complete::model::RankerModel;
use dendra::complete::paragraph::Sequences;
use dendra::embed::code2vec::{self, Code2Vec};
use dendra::embed::matrix::{Matrix, normalise};
use dendra::embed::onnx::Encoder;
use dendra::embed::word2vec::Word2Vec;
use dendra::embed::{Embedder, Input, Term, words};
use dendra::eval::sampling;
use dendra::eval::scratch::ScratchIndex;
use dendra::facts::{Key, Text};
use dendra::neurons::dense::Dense;
use dendra::pipeline::*;
use dendra::progress::Silent;
use dendra::query::{Completer, Workspace};
use dendra::runtime::{cores, with_pool};
use itertools::Itertools;
use rayon::prelude::*;
use serde_json::Value;
use tempfile::TempDir;

use crate::corpus::{Projects, sample};

/// A folder through which a peer gets its data, and gives back its vectors.
struct Exchange(TempDir);

impl Exchange {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.0.path().join(name), content).unwrap();
    }

    fn matrix(&self, name: &str, cols: usize) -> Matrix {
        Matrix { cols, data: bytemuck::pod_collect_to_vec(&std::fs::read(self.0.path().join(name)).unwrap()) }
    }

    /// Returns the figures that the script prints.
    fn run(&self, script: &str, args: &[&str]) -> impl Fn(&str) -> f64 + use<> {
        let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("bench/peers").join(script);
        let mut python = Command::new(std::env::var_os("PYTHON").unwrap_or("python3".into()));
        python.arg(script).arg(cores().to_string()).args(args).current_dir(self.0.path());
        let figures: Value = serde_json::from_str(&crate::harness::output(&mut python)).unwrap();
        move |name| figures[name].as_f64().unwrap()
    }
}

fn timed<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> (T, f64) {
    let started = Instant::now();
    (with_pool(threads, work), started.elapsed().as_secs_f64())
}

fn name_words(name: &str) -> Vec<String> {
    words::subtokens(name).map(str::to_lowercase).unique().collect()
}

/// Over all pairs of a true name and a guess, in percent.
fn subtoken_f1<'n>(pairs: impl Iterator<Item = (&'n str, &'n str)>) -> f64 {
    let mut shared = 0;
    let mut all = 0;
    for (truth, guess) in pairs.map(|(truth, guess)| (name_words(truth), name_words(guess))) {
        shared += guess.iter().filter(|word| truth.contains(word)).count();
        all += truth.len() + guess.len();
    }
    200.0 * shared as f64 / all as f64
}

/// Each method's name, and its tokens without that name.
fn nameless_sentences(projects: &Projects) -> [(Vec<String>, Vec<Vec<Term>>); 2] {
    let read = |method: &dendra::java::Method| {
        let mut sentence = words::hashed_sentence(method, Sequence::Tokens, Words::Names);
        let name = words::hash(&method.name);
        sentence.retain(|word| *word != name);
        (method.name.to_string(), sentence)
    };
    projects.read(read).map(|methods| methods.into_iter().unzip())
}

fn embed_all(model: &Word2Vec, sentences: &[Vec<Term>]) -> Matrix {
    Matrix { cols: model.dimensions(), data: sentences.par_iter().flat_map_iter(|it| model.embed(it)).collect() }
}

pub fn beside_gensim(projects: &Projects) {
    let [(names, training), (test_names, test)] = nameless_sentences(projects);
    let exchange = Exchange::new();
    for (file, sentences) in [("training.txt", &training), ("test.txt", &test)] {
        exchange.write(
            file,
            sentences.iter().map(|it| it.iter().map(|word| format!("{:x}", word >> 24)).join(" ") + "\n").join(""),
        );
    }
    let neighbour_f1 = |mut known: Matrix, unseen: &Matrix| {
        known.rows_mut().for_each(normalise);
        let scores = unseen.view().times(known.view().transposed());
        let nearest = scores.rows().map(|row| &names[row.iter().position_max_by(|a, b| a.total_cmp(b)).unwrap()][..]);
        subtoken_f1(test_names.iter().map(String::as_str).zip(nearest))
    };
    println!("{} methods to train on {} threads, and {} to infer on one", training.len(), cores(), test.len());
    for (architecture, objective) in
        itertools::iproduct!([Architecture::Dbow, Architecture::Dm], [Objective::Negative, Objective::Hierarchical])
    {
        let settings = ParagraphSettings { architecture, objective, ..Default::default() };
        let corpus = training.iter().map(Vec::as_slice).collect_vec();
        let ((model, _), train) = timed(cores(), || Word2Vec::train(&corpus, (&settings).into(), 1, &Silent));
        let (unseen, infer) = timed(1, || embed_all(&model, &test));
        let ours = neighbour_f1(embed_all(&model, &training), &unseen);
        let size = model.dimensions();
        let gensim = exchange.run("paragraphs.py", &[&serde_json::to_string(&settings).unwrap()]);
        let their_unseen = exchange.matrix("test.f32", size);
        let [learned, inferred] =
            ["learned.f32", "inferred.f32"].map(|file| neighbour_f1(exchange.matrix(file, size), &their_unseen));
        println!("{architecture:?}, {objective:?}");
        println!("  training   {train:7.2} s, gensim {:7.2} s: {:.1} times", gensim("train"), gensim("train") / train);
        let each = |seconds: f64| 1e6 * seconds / test.len() as f64;
        println!(
            "  inference  {:7.1} µs, gensim {:6.1} µs: {:.1} times",
            each(infer),
            each(gensim("infer")),
            gensim("infer") / infer
        );
        println!(
            "  name F1    {ours:7.1}, gensim {learned:.1} against its learned vectors and {inferred:.1} against inferred ones"
        );
    }
}

/// Both are trained on other projects, and rank the same candidates, with the alphabet to fill the list.
pub fn ranker_beside_gensim(projects: &Projects) {
    let [mut sequences, _] =
        projects.read(|method| [std::slice::from_ref(&method.name), &method.call_sequence].concat());
    sequences.retain(|names| names.len() > 1);
    let mut sites = Vec::new();
    let exchange = Exchange::new();
    for root in &projects.test {
        let mut index = ScratchIndex::new(root.clone(), &Pipeline::default()).unwrap();
        let workspace = Arc::new(Workspace::new(index.at(None).unwrap(), None).unwrap());
        let mut completer = Completer::new(workspace.clone(), Arc::default(), RankerModel::built_in());
        for exercise in
            sampling::sample(&workspace, projects.test_methods / projects.test.len(), usize::MAX, 0).unwrap()
        {
            let read =
                exercise.for_each_site(workspace.indexed_text(&exercise.file).unwrap().as_deref(), |buffer, answer| {
                    let found = buffer.and_then(|buffer| completer.sequence_and_candidates(buffer).unwrap());
                    Ok(found.map(|[context, candidates]| (context, candidates, answer.clone())))
                });
            sites.extend(read.unwrap().into_iter().flatten());
        }
    }
    exchange.write("sequences.json", serde_json::to_vec(&sequences).unwrap());
    exchange.write("sites.json", serde_json::to_vec(&sites).unwrap());

    let settings = &Pipeline::load("papers".as_ref()).unwrap().embeddings["calls"];
    let inputs = sequences.iter().map(|names| Input::Sentence(words::hashed_names(names, Words::Names))).collect_vec();
    let embedder = Embedder::train("", settings, &inputs, 1, &Silent).unwrap().0;
    let ranker =
        Sequences::new(embedder.into(), Words::Names, sequences.into_iter().map(|it| (it, Key(0))).collect()).unwrap();
    let reciprocal_rank = |(context, candidates, answer): &(Vec<Text>, Vec<Text>, Text)| {
        let names = candidates.iter().map(Text::as_str).collect_vec();
        let scores = ranker.score(context, &names, Key(1)).unwrap();
        let mut best = scores.into_iter().zip(names).k_smallest_by(10, |a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
        best.position(|(_, name)| name == answer).map_or(0.0, |rank| 1.0 / (rank + 1) as f64)
    };
    let (ranks, seconds) = timed(1, || sites.iter().map(reciprocal_rank).collect_vec());
    let gensim = exchange.run("sequences.py", &[]);
    let count = sites.len() as f64;
    let mrr = ranks.iter().sum::<f64>() / count;
    let margin = 1.96 * ranks.iter().map(|rank| (rank - mrr).powi(2)).sum::<f64>().sqrt() / count;
    println!(
        "{} sequences and {count} sites: MRR@10 {mrr:.3} ± {margin:.3}, gensim {:.3}",
        inputs.len(),
        gensim("mrr")
    );
    println!(
        "{:.3} ms a query, gensim {:.3}: {:.1} times",
        1e3 * seconds / count,
        1e3 * gensim("seconds") / count,
        gensim("seconds") / seconds
    );
}

pub fn name_prediction(projects: &Projects) {
    for words in [Words::Subtokens, Words::Names] {
        let settings = Code2VecSettings { words, ..Default::default() };
        let [training, test] = projects.read(|method| code2vec::read(method, &settings));
        let [training, test] =
            [&training, &test].map(|it| it.iter().filter(|method| method.name.is_some()).collect_vec());
        let ((model, losses), seconds) = timed(cores(), || Code2Vec::train(&training, &settings, 1, &Silent));
        let truths = || test.iter().filter_map(|method| method.name.as_deref());
        let commonest =
            training.iter().filter_map(|it| it.name.as_deref()).counts().into_iter().max_by_key(|it| (it.1, it.0));
        println!(
            "{words:?}: subtoken F1 {:.1} on {} methods, where always guessing the commonest name gets {:.1}",
            subtoken_f1(truths().zip(model.predict(&test))),
            test.len(),
            subtoken_f1(truths().zip(std::iter::repeat(commonest.unwrap().0)))
        );
        println!("  trained on {} methods in {seconds:.0} s, with losses {losses:.2?}", training.len());
    }
}

/// On paragraph vectors, with the loss measured on the test projects.
pub fn beside_pytorch(projects: &Projects) {
    const EPOCHS: usize = 10;
    let [(_, training), (_, test)] = nameless_sentences(projects);
    let corpus = training.iter().map(Vec::as_slice).collect_vec();
    let (model, _) = Word2Vec::train(&corpus, (&ParagraphSettings::default()).into(), 1, &Silent);
    let seen = embed_all(&model, &training);
    let unseen = embed_all(&model, &test);
    let exchange = Exchange::new();
    exchange.write("training.f32", bytemuck::cast_slice(&seen.data));
    exchange.write("test.f32", bytemuck::cast_slice(&unseen.data));
    let torch = exchange.run("autoencoder.py", &[&model.dimensions().to_string(), &EPOCHS.to_string()]);
    println!("{EPOCHS} epochs over {} vectors on {} threads", training.len(), cores());
    let train = |epochs| {
        timed(cores(), || {
            Dense::train(seen.clone(), unseen.clone(), epochs, &mut fastrand::Rng::with_seed(1), &Silent).1
        })
    };
    let needed = 1 + train(3 * EPOCHS)
        .0
        .iter()
        .position(|&loss| f64::from(loss) <= torch("loss"))
        .expect("it reaches that loss");
    let (losses, seconds) = train(needed);
    println!("PyTorch: {:.2} s to loss {:.4}", torch("train"), torch("loss"));
    println!(
        "dendra:  {seconds:.2} s to loss {:.4}, in {needed} epochs: {:.2} times",
        losses[needed - 1],
        torch("train") / seconds
    );
}

pub fn beside_onnxruntime(repository: &Path, methods: usize) {
    let settings = EncoderSettings::default();
    let exchange = Exchange::new();
    let texts =
        sample(&[repository.into()], methods, &mut HashSet::new(), &|method| words::text(method, settings.words));
    let encoder = Encoder::import(&settings, &Silent).unwrap();
    exchange.write("texts.json", serde_json::to_vec(&texts).unwrap());
    let folder = dendra::runtime::cache_dir().join("models").join(&settings.model).join(&settings.revision);
    for _ in 0..3 {
        let embed = || {
            texts.par_iter().with_max_len(4).flat_map_iter(|text| encoder.embed(text).unwrap()).collect::<Vec<f32>>()
        };
        let (ours, seconds) = timed(cores(), embed);
        let python = exchange.run("encoder.py", &[folder.to_str().unwrap()]);
        let theirs = exchange.matrix("vectors.f32", encoder.dimensions()).data;
        let gap = ours.iter().zip_eq(theirs).map(|(ours, theirs)| (ours - theirs).abs()).fold(0.0, f32::max);
        let rate = |seconds: f64| texts.len() as f64 / seconds;
        println!(
            "{:.1} methods a second; Python {:.1} with threads inside the runtime, and {:.1} with threads around it; largest difference {gap:.1e}",
            rate(seconds),
            rate(python("inside")),
            rate(python("around"))
        );
    }
}
