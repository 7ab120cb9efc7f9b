//! How long work tells whoever is waiting where it stands.

pub trait Progress: Sync {
    /// A stage begins. `total` is zero if its size is not known.
    fn begin(&self, _stage: &str, _total: usize) {}
    fn advance(&self, _done: usize) {}
    /// An epoch of training has ended with this mean loss.
    fn loss(&self, _loss: f32) {}
}

pub struct Silent;

impl Progress for Silent {}
