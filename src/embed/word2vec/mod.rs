//! word2vec (Mikolov et al.) and paragraph vectors (Le and Mikolov), as one model.
//!
//! A hidden vector predicts words through logistic units, which are the rows of `output`. It is the
//! paragraph's vector (PV-DBOW), the mean of that and the words nearby (PV-DM), or the mean of those
//! words alone (CBOW, which ast2vec uses).

mod infer;
mod record;
mod targets;
mod train;

use fastrand::Rng;

use super::kernels::{Example, LANES, add_rows, descend};
use super::matrix::{Matrix, add_scaled};
use super::tensors::{TensorReader, TensorWriter};
use super::{Term, Vocabulary};
use crate::pipeline::{Architecture, Ast2VecSettings, Objective, ParagraphSettings};
use infer::{Noise, STEPS, STEPS_FOR_A_TREE};
use record::Record;
use targets::Targets;

/// The learning rate falls evenly from the first to the second.
const RATES: [f32; 2] = [0.025, 0.0001];
/// Words that make up more of the corpus than about this are thinned out.
const SUBSAMPLING: f64 = 1e-3;
/// In training, so many words in a row are given the same noise words, whose rows then stay in the cache.
const WORDS_SHARING_NOISE: usize = 16;

#[derive(Clone)]
pub struct Variant {
    pub settings: ParagraphSettings,
    /// Without paragraph vectors, a method's vector is the mean of its words'.
    pub has_paragraphs: bool,
}

impl From<&ParagraphSettings> for Variant {
    fn from(settings: &ParagraphSettings) -> Self {
        Self { settings: settings.clone(), has_paragraphs: true }
    }
}

impl From<&Ast2VecSettings> for Variant {
    fn from(&Ast2VecSettings { dimensions, window, negative, min_count, epochs }: &Ast2VecSettings) -> Self {
        let architecture = Architecture::Dm;
        let defaults = ParagraphSettings::default();
        let settings = ParagraphSettings { architecture, dimensions, window, negative, min_count, epochs, ..defaults };
        Self { settings, has_paragraphs: false }
    }
}

impl Variant {
    /// Rows are padded with zeros to suit the kernels.
    fn width(&self) -> usize {
        self.settings.dimensions.0.next_multiple_of(LANES)
    }

    fn has_words(&self) -> bool {
        self.settings.architecture == Architecture::Dm
    }

    fn random_vector(&self, out: &mut [f32], rng: &mut Rng) {
        let dimensions = self.settings.dimensions.0;
        out[..dimensions].fill_with(|| (2.0 * rng.f32() - 1.0) / dimensions as f32);
    }
}

pub struct Word2Vec {
    variant: Variant,
    pub vocabulary: Vocabulary,
    counts: Vec<u64>,
    /// The chance that each word survives subsampling.
    survival: Vec<f32>,
    targets: Targets,
    /// Empty for PV-DBOW.
    words: Matrix,
    output: Matrix,
    noise: Noise,
    /// It is stored with the model, whose vectors must never change.
    solver_steps: usize,
}

impl Word2Vec {
    /// With all weights zero.
    fn new(variant: Variant, vocabulary: Vocabulary, counts: Vec<u64>) -> Self {
        let threshold = SUBSAMPLING * counts.iter().sum::<u64>() as f64;
        let survival = |&count: &u64| ((count as f64 / threshold).sqrt() + 1.0) * threshold / count as f64;
        let width = variant.width();
        Self {
            survival: counts.iter().map(|count| survival(count).min(1.0) as f32).collect(),
            targets: Targets::new(&counts, &variant.settings),
            words: Matrix::zeros(if variant.has_words() { counts.len() } else { 0 }, width),
            output: Matrix::zeros(counts.len(), width),
            noise: Noise::none(width),
            solver_steps: if variant.settings.objective == Objective::Negative { STEPS } else { STEPS_FOR_A_TREE },
            variant,
            vocabulary,
            counts,
        }
    }

    pub fn dimensions(&self) -> usize {
        self.variant.settings.dimensions.0
    }

    pub fn embed(&self, sentence: &[Term]) -> Vec<f32> {
        let sentence = self.vocabulary.rows(sentence);
        let mut vector = vec![0.0; self.variant.width()];
        match (self.variant.has_paragraphs, self.variant.has_words()) {
            (false, _) => self.mean_of_words(&sentence, &mut vector),
            (true, false) => self.solve(&sentence, &mut vector),
            (true, true) => self.infer_by_descent(&sentence, &mut vector),
        }
        vector.truncate(self.dimensions());
        vector
    }

    fn mean_of_words(&self, sentence: &[u32], mean: &mut [f32]) {
        let rows: Vec<&[f32]> = sentence.iter().map(|&word| self.words.row(word as usize)).collect();
        add_rows(mean, &rows, &vec![1.0 / rows.len() as f32; rows.len()]);
    }

    /// One pass over a sentence, which moves only `paragraph`. What the shared weights should learn goes to `record`.
    fn pass(&self, sentence: &[u32], paragraph: &mut [f32], rate: f32, rng: &mut Rng, record: &mut Record) {
        let mut kept = sentence.to_vec();
        kept.retain(|&word| rng.f32() < self.survival[word as usize]);
        record.predictions += kept.len();
        if self.variant.has_words() {
            return self.pass_with_contexts(&kept, paragraph, rate, rng, record);
        }
        let mut hidden = paragraph.to_vec();
        let mut examples = Vec::with_capacity(64);
        for &word in &kept {
            self.add_examples(word, rng, &mut examples, record);
        }
        descend(paragraph, &examples, rate, &mut record.likelihood);
        // The output rows see the paragraph's vector halfway, as they would on average if they took turns.
        for (before, after) in hidden.iter_mut().zip(&*paragraph) {
            *before = 0.5 * (*before + after);
        }
        record.end_example(&hidden, &[], 0);
    }

    fn pass_with_contexts(&self, words: &[u32], paragraph: &mut [f32], rate: f32, rng: &mut Rng, record: &mut Record) {
        let rows: Vec<&[f32]> = words.iter().map(|&word| self.words.row(word as usize)).collect();
        let mut examples = Vec::with_capacity(64);
        let mut shares = Vec::new();
        let mut hidden = paragraph.to_vec();
        let mut change = paragraph.to_vec();
        let mut shared_noise = 0;
        for (at, &word) in words.iter().enumerate() {
            let reach = rng.usize(1..=self.variant.settings.window.0);
            let before = at.saturating_sub(reach)..at;
            let after = at + 1..words.len().min(at + 1 + reach);
            let share = 1.0 / (before.len() + after.len() + usize::from(self.variant.has_paragraphs)).max(1) as f32;
            shares.clear();
            shares.resize(reach, share);
            hidden.fill(0.0);
            for inputs in [&[&*paragraph], &rows[before], &rows[after]] {
                add_rows(&mut hidden, inputs, &shares);
            }

            examples.clear();
            if record.is_training() {
                if at % WORDS_SHARING_NOISE == 0 {
                    shared_noise = rng.u64(..);
                }
                self.add_examples(word, &mut Rng::with_seed(shared_noise), &mut examples, record);
            } else {
                self.add_examples(word, rng, &mut examples, record);
            }
            change.copy_from_slice(&hidden);
            descend(&mut change, &examples, rate, &mut record.likelihood);
            add_scaled(&mut change, -1.0, &hidden);
            // As in word2vec, each input takes the hidden vector's whole step.
            if self.variant.has_paragraphs {
                add_scaled(paragraph, 1.0, &change);
            }
            record.end_example(&hidden, &change, reach);
        }
        record.end_sentence(words, self.variant.settings.window.0);
    }

    fn add_examples<'m>(&'m self, word: u32, rng: &mut Rng, examples: &mut Vec<Example<'m>>, record: &mut Record) {
        self.targets.visit(word, rng, |row, label| {
            examples.push(Example { vector: self.output.row(row as usize), label });
            record.touch_output(row, label);
        });
    }

    pub fn save<'a>(&'a self, out: TensorWriter<'a>) -> TensorWriter<'a> {
        (out.integers("terms", &self.vocabulary.terms).integers("counts", &self.counts))
            .matrix("words", &self.words)
            .matrix("output", &self.output)
            .matrix("noise", &self.noise.vectors)
            .floats("noise_shares", &self.noise.shares)
            .json("solver_steps", &self.solver_steps)
    }

    pub fn load(tensors: &TensorReader, variant: Variant) -> Result<Self, String> {
        let terms = tensors.integers("terms")?;
        let counts = tensors.integers("counts")?;
        if terms.len() != counts.len() || counts.iter().any(|count| !(1..1 << 40).contains(count)) {
            return Err("its word counts do not fit its vocabulary".into());
        }
        let size = terms.len();
        let width = variant.width();
        let words = tensors.shaped("words", if variant.has_words() { size } else { 0 }, width)?;
        let output = tensors.shaped("output", size, width)?;
        let noise_rows = tensors.matrix("noise", None)?.row_count();
        let noise = Noise {
            vectors: tensors.shaped("noise", noise_rows, width)?,
            shares: tensors.floats("noise_shares", noise_rows)?,
        };
        // A model of format 1 does not say.
        let has_steps = tensors.names().contains(&"solver_steps");
        let solver_steps = if has_steps { tensors.json::<u8>("solver_steps")?.into() } else { STEPS };
        Ok(Self { words, output, noise, solver_steps, ..Self::new(variant, Vocabulary::new(terms), counts) })
    }

    fn samples_noise(&self) -> bool {
        self.variant.settings.objective == Objective::Negative
    }
}

/// The learning rate when this share of the work is done.
fn rate(done: f32) -> f32 {
    RATES[0] + (RATES[1] - RATES[0]) * done
}
