//! Training on every core, with the same result on any number of them.
//!
//! word2vec's threads race for the shared weights. Here each round has two halves instead. First the
//! sentences learn from the shared weights as they stand. Then each shared row learns from the hidden
//! vectors that met it, in a fixed order. In each half, one thread owns whatever it changes.

use rayon::prelude::*;

use super::record::{GROUPS, Record, Touch};
use super::{Noise, Variant, Word2Vec, rate};
use crate::embed::kernels::{Example, Likelihood, add_rows, descend};
use crate::embed::matrix::Matrix;
use crate::embed::words::mix;
use crate::embed::{Term, Vocabulary};
use crate::progress::Progress;

const TASKS_PER_ROUND: usize = 32;
/// Even a small corpus takes this many rounds an epoch, or the halves could not answer each other.
const MIN_ROUNDS: usize = 24;
/// Steps that were computed apart overshoot together, so a word takes at most this many in a round.
const MAX_STEPS_PER_WORD: usize = 48;
const MAX_WORDS: usize = 1 << 20;

/// Consecutive sentences, with their paragraph vectors.
struct Task {
    sentences: Vec<Vec<u32>>,
    paragraphs: Matrix,
}

impl Word2Vec {
    /// Also returns each epoch's mean loss for one word.
    pub fn train(corpus: &[&[Term]], variant: Variant, seed: u64, progress: &dyn Progress) -> (Self, Vec<f32>) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let all = corpus.iter().flat_map(|sentence| sentence.iter().copied());
        let (vocabulary, counts) = Vocabulary::commonest(all, variant.settings.min_count.0, MAX_WORDS);
        let mut model = Self::new(variant.clone(), vocabulary, counts);
        for row in model.words.rows_mut() {
            variant.random_vector(row, &mut rng);
        }
        let mut tasks = model.tasks(corpus, &mut rng);
        let mut records: Vec<Record> = (0..TASKS_PER_ROUND).map(|_| Record::default()).collect();

        let epochs = variant.settings.epochs.0;
        let rounds = tasks.len().div_ceil(TASKS_PER_ROUND);
        let mut losses = Vec::new();
        for epoch in 0..epochs {
            let mut loss = 0.0;
            let mut predictions = 0;
            for (round, tasks) in tasks.chunks_mut(TASKS_PER_ROUND).enumerate() {
                let records = &mut records[..tasks.len()];
                let rate = rate((epoch * rounds + round) as f32 / (epochs * rounds) as f32);
                model.round(tasks, records, rate, rng.u64(..));
                loss += records.iter().map(|record| record.likelihood.loss()).sum::<f64>();
                predictions += records.iter().map(|record| record.predictions).sum::<usize>();
                progress.advance(tasks.iter().map(|task| task.sentences.len()).sum());
            }
            losses.push((loss / predictions.max(1) as f64) as f32);
            progress.loss(losses[epoch]);
        }
        if model.samples_noise() && !variant.has_words() {
            model.noise = Noise::summarise(&model.output, &model.counts);
        }
        (model, losses)
    }

    fn tasks(&self, corpus: &[&[Term]], rng: &mut fastrand::Rng) -> Vec<Task> {
        let mut sentences: Vec<_> = corpus.par_iter().map(|sentence| self.vocabulary.rows(sentence)).collect();
        rng.shuffle(&mut sentences);
        // A round's hidden vectors should stay in the cache. PV-DBOW has one a sentence, and the others one a word.
        let most = if self.variant.has_words() { 64 } else { 2048 };
        let size = most.min(self.counts.iter().sum::<u64>() as usize / (TASKS_PER_ROUND * MIN_ROUNDS));
        let mut tasks = Vec::new();
        let mut open = Vec::new();
        let mut words = 0;
        let last = sentences.len();
        for (number, sentence) in (1..).zip(sentences) {
            words += sentence.len();
            open.push(sentence);
            if words >= size || number == last {
                let mut paragraphs =
                    Matrix::zeros(if self.variant.has_paragraphs { open.len() } else { 0 }, self.variant.width());
                for row in paragraphs.rows_mut() {
                    self.variant.random_vector(row, rng);
                }
                tasks.push(Task { sentences: std::mem::take(&mut open), paragraphs });
                words = 0;
            }
        }
        tasks
    }

    fn round(&mut self, tasks: &mut [Task], records: &mut [Record], rate: f32, seed: u64) {
        tasks.par_iter_mut().zip(&mut *records).enumerate().for_each(|(number, (task, record))| {
            let mut rng = fastrand::Rng::with_seed(mix(seed, number as u64));
            let mut blank = vec![0.0; self.variant.width()];
            let mut paragraphs = task.paragraphs.rows_mut();
            record.start();
            for sentence in &task.sentences {
                self.pass(sentence, paragraphs.next().unwrap_or(&mut blank), rate, &mut rng, record);
            }
        });
        self.learn(records, rate);
    }

    fn learn(&mut self, records: &[Record], rate: f32) {
        let outputs = records.iter().map(|record| (&record.output_touches, &record.hidden[..]));
        for_each_row(&mut self.output, outputs.collect(), |row, examples| {
            descend(row, examples, rate, &mut Likelihood::default());
        });
        let inputs = records.iter().map(|record| (&record.word_touches, &record.changes[..]));
        for_each_row(&mut self.words, inputs.collect(), |row, examples| {
            let share = (MAX_STEPS_PER_WORD as f32 / examples.iter().map(|it| it.label).sum::<f32>()).min(1.0);
            for group in examples.chunks(6) {
                let steps: [&[f32]; 6] = std::array::from_fn(|at| group[at.min(group.len() - 1)].vector);
                add_rows(row, &steps[..group.len()], &[share; 6]);
            }
        });
    }
}

/// One record's touches by group, and its examples' vectors.
type Touches<'r> = (&'r [Vec<Touch>; GROUPS], &'r [f32]);

/// Gives each touched row the examples that met it, in the order of the records.
fn for_each_row(matrix: &mut Matrix, records: Vec<Touches>, update: impl Fn(&mut [f32], &[Example]) + Sync) {
    let width = matrix.cols;
    let rows_per_group = matrix.row_count().div_ceil(GROUPS);
    let mut groups: Vec<Vec<&mut [f32]>> = (0..GROUPS).map(|_| Vec::with_capacity(rows_per_group)).collect();
    for (at, row) in matrix.rows_mut().enumerate() {
        groups[at % GROUPS].push(row);
    }
    groups.into_par_iter().enumerate().with_max_len(1).for_each(|(group, mut rows)| {
        // A counting sort by row.
        let mut places = vec![0; rows.len() + 1];
        let touches = records.iter().flat_map(|(touches, _)| &touches[group]);
        for touch in touches {
            places[touch.row as usize / GROUPS + 1] += 1;
        }
        for at in 1..places.len() {
            places[at] += places[at - 1];
        }
        let mut examples = vec![Example { vector: &[], label: 0.0 }; places[rows.len()]];
        for (touches, vectors) in &records {
            for &Touch { row, example, label } in &touches[group] {
                let place = &mut places[row as usize / GROUPS];
                examples[*place] = Example { vector: &vectors[example as usize * width..][..width], label };
                *place += 1;
            }
        }
        let mut start = 0;
        for (row, &end) in rows.iter_mut().zip(&places) {
            if end > start {
                update(row, &examples[std::mem::replace(&mut start, end)..end]);
            }
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::embed::kernels::tests::assert_slope;
    use crate::embed::matrix::{dot, normalise};
    use crate::pipeline::{Architecture, Objective, ParagraphSettings, Within};
    use crate::progress::Silent;

    const RATE: f32 = 2e-4;

    fn variants() -> impl Iterator<Item = Variant> {
        let shapes = [(Architecture::Dbow, true), (Architecture::Dm, true), (Architecture::Dm, false)];
        itertools::iproduct!(shapes, [Objective::Negative, Objective::Hierarchical]).map(
            |((architecture, has_paragraphs), objective)| {
                let dimensions = Within(20);
                let min_count = Within(1);
                let epochs = Within(15);
                let settings =
                    ParagraphSettings { architecture, objective, dimensions, min_count, epochs, ..Default::default() };
                Variant { settings, has_paragraphs }
            },
        )
    }

    /// Sentences on eight topics, each with a hundred words of its own. Two words in three are common to all of them.
    ///
    /// If a window alone told the topic, PV-DM's paragraph vector would have nothing left to explain. Its gradient would
    /// then average to zero as soon as the model has converged, which a hierarchical softmax does within a few epochs.
    fn corpus(sentences: u64) -> Vec<Vec<Term>> {
        let mut rng = fastrand::Rng::with_seed(sentences);
        let mut word = |topic: u64, at: u64| 100 * if at.is_multiple_of(3) { topic } else { 8 } + rng.u64(..100);
        (0..sentences).map(|sentence| (0..60).map(|at| word(sentence % 8, at)).collect()).collect()
    }

    fn trained(variant: Variant) -> (Word2Vec, Vec<f32>) {
        let corpus = corpus(800);
        Word2Vec::train(&corpus.iter().map(Vec::as_slice).collect::<Vec<_>>(), variant, 1, &Silent)
    }

    #[test]
    fn every_step_follows_the_gradient() {
        for variant in variants() {
            let fresh = || {
                let mut model = Word2Vec::new(variant.clone(), Vocabulary::new((0..4).collect()), vec![9, 5, 3, 2]);
                let mut rng = fastrand::Rng::with_seed(2);
                model.survival.fill(1.0);
                model.words.data.iter_mut().chain(&mut model.output.data).for_each(|weight| *weight = rng.f32() - 0.5);
                let paragraph = (0..32).map(|_| if variant.has_paragraphs { rng.f32() - 0.5 } else { 0.0 });
                (model, paragraph.collect::<Vec<f32>>())
            };
            let pass = |model: &Word2Vec, paragraph: &mut [f32], rate: f32| {
                let mut record = Record::default();
                record.start();
                model.pass(&[1, 2], paragraph, rate, &mut fastrand::Rng::with_seed(3), &mut record);
                record
            };
            let (before, old) = fresh();
            let (mut after, mut new) = fresh();
            let record = pass(&after, &mut new, RATE);
            after.learn(&[record], RATE);
            // The hidden vector is a mean of this many inputs, each of which takes the whole step.
            let inputs = if variant.has_words() && variant.has_paragraphs { 2.0 } else { 1.0 };
            let check = |step: f32, nudge: &dyn Fn(&mut Word2Vec, &mut [f32], f32)| {
                assert_slope(-step / RATE, |by| {
                    let (mut model, mut paragraph) = fresh();
                    nudge(&mut model, &mut paragraph, by);
                    pass(&model, &mut paragraph, 0.0).likelihood.loss() as f32
                });
            };
            for at in (0..128).step_by(7) {
                check(after.output.data[at] - before.output.data[at], &|model, _, by| model.output.data[at] += by);
                if variant.has_words() {
                    let step = (after.words.data[at] - before.words.data[at]) / inputs;
                    check(step, &|model, _, by| model.words.data[at] += by);
                }
                if variant.has_paragraphs {
                    check((new[at % 32] - old[at % 32]) / inputs, &|_, paragraph, by| paragraph[at % 32] += by);
                }
            }
        }
    }

    #[test]
    fn unseen_sentences_land_nearest_their_own_topic() {
        for variant in variants() {
            let (model, losses) = trained(variant.clone());
            assert!(losses[14] < 0.9 * losses[0], "{losses:?}");
            let mut vectors: Vec<_> = corpus(160).iter().map(|sentence| model.embed(sentence)).collect();
            for vector in &mut vectors {
                normalise(vector);
            }
            let nearest = |own: usize| {
                let cosine = |other: &usize| dot(&vectors[own], &vectors[*other]);
                (0..160).filter(|&other| other != own).max_by(|a, b| cosine(a).total_cmp(&cosine(b))).unwrap()
            };
            // By chance, 20 would be.
            let right = (0..160).filter(|&own| nearest(own) % 8 == own % 8).count();
            assert!(right >= 152, "{right}: {:?}", variant.settings);
        }
    }

    #[test]
    fn solving_agrees_with_descent() {
        for variant in variants().filter(|variant| !variant.has_words()) {
            let (model, _) = trained(variant);
            let sentence = &corpus(1)[0];
            let mut descended = vec![0.0; 32];
            model.infer_by_descent(&model.vocabulary.rows(sentence), &mut descended);
            let mut solved = model.embed(sentence);
            for vector in [&mut solved, &mut descended] {
                normalise(vector);
            }
            assert!(dot(&solved, &descended[..20]) > 0.95);
        }
    }

    #[test]
    fn threads_change_no_bit() {
        for variant in variants().step_by(3) {
            let [one, three] = [1, 3].map(|threads| crate::runtime::with_pool(threads, || trained(variant.clone()).0));
            assert_eq!((one.output, one.words), (three.output, three.words));
        }
    }
}
