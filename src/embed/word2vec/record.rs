//! What one pass over some paragraphs would change in the model.

use crate::embed::kernels::Likelihood;

/// Rows are dealt to this many groups, which learn in parallel.
pub const GROUPS: usize = 32;

/// A shared row that an example met.
#[derive(Clone, Copy)]
pub struct Touch {
    pub row: u32,
    pub example: u32,
    pub label: f32,
}

/// What one task of a round leaves for the shared weights to learn.
#[derive(Default)]
pub struct Record {
    /// Inference records nothing.
    is_on: bool,
    examples: u32,
    /// For each example, its hidden vector, and the step that its input words should take.
    pub hidden: Vec<f32>,
    pub changes: Vec<f32>,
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

    pub fn end_example(&mut self, hidden: &[f32], change: &[f32], inputs: [&[u32]; 2]) {
        if self.is_on {
            self.hidden.extend_from_slice(hidden);
            self.changes.extend_from_slice(change);
            for &row in inputs.into_iter().flatten() {
                self.word_touches[row as usize % GROUPS].push(Touch { row, example: self.examples, label: 0.0 });
            }
            self.examples += 1;
        }
    }

    pub fn start(&mut self) {
        self.is_on = true;
        self.examples = 0;
        self.likelihood = Likelihood::default();
        self.predictions = 0;
        self.hidden.clear();
        self.changes.clear();
        self.output_touches.iter_mut().chain(&mut self.word_touches).for_each(Vec::clear);
    }
}
