//! What one pass over some paragraphs would change in the model.

use crate::embed::kernels::{Likelihood, add_rows};

/// Rows are dealt to this many groups, which learn in parallel.
pub const GROUPS: usize = 32;

/// A shared row that an example met.
#[derive(Clone, Copy)]
pub struct Touch {
    pub row: u32,
    pub example: u32,
    /// For an output row, whether it should fire. For a word, the number of steps that its change sums.
    pub label: f32,
}

/// What one task of a round leaves for the shared weights to learn.
#[derive(Default)]
pub struct Record {
    /// Inference records nothing.
    is_on: bool,
    examples: u32,
    /// For each example, its hidden vector, and what its word should change by as an input of its neighbours.
    pub hidden: Vec<f32>,
    pub changes: Vec<f32>,
    /// For each example of the sentence at hand, the step that its inputs should take, and how far they reach.
    steps: Vec<f32>,
    reaches: Vec<usize>,
    pub output_touches: [Vec<Touch>; GROUPS],
    pub word_touches: [Vec<Touch>; GROUPS],
    pub likelihood: Likelihood,
    pub predictions: usize,
}

impl Record {
    pub fn touch_output(&mut self, row: u32, label: f32) {
        if self.is_on {
            self.output_touches[row as usize % GROUPS].push(Touch { row, example: self.examples, label });
        }
    }

    pub fn is_training(&self) -> bool {
        self.is_on
    }

    pub fn end_example(&mut self, hidden: &[f32], step: &[f32], reach: usize) {
        if self.is_on {
            self.hidden.extend_from_slice(hidden);
            self.steps.extend_from_slice(step);
            self.reaches.push(reach);
            self.examples += 1;
        }
    }

    /// Each word's steps are summed here, while they are in the cache. `words` are those of the last examples.
    pub fn end_sentence(&mut self, words: &[u32], window: usize) {
        if !self.is_on || words.is_empty() {
            return;
        }
        let width = self.steps.len() / words.len();
        let first_example = self.examples - words.len() as u32;
        let ones = vec![1.0; 2 * window];
        let mut steps = Vec::new();
        for (at, &row) in words.iter().enumerate() {
            steps.clear();
            for other in at.saturating_sub(window)..words.len().min(at + window + 1) {
                if (1..=self.reaches[other]).contains(&other.abs_diff(at)) {
                    steps.push(&self.steps[other * width..][..width]);
                }
            }
            let start = self.changes.len();
            self.changes.resize(start + width, 0.0);
            add_rows(&mut self.changes[start..], &steps, &ones);
            let touch = Touch { row, example: first_example + at as u32, label: steps.len() as f32 };
            self.word_touches[row as usize % GROUPS].push(touch);
        }
        self.steps.clear();
        self.reaches.clear();
    }

    pub fn start(&mut self) {
        self.is_on = true;
        self.examples = 0;
        self.likelihood = Likelihood::default();
        self.predictions = 0;
        self.hidden.clear();
        self.changes.clear();
        self.reaches.clear();
        self.output_touches.iter_mut().chain(&mut self.word_touches).for_each(Vec::clear);
    }
}
