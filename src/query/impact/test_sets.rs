//! Sets of the tests of one batch. Millions of nodes share a few thousand sets, so a node has only the number of its set.

pub const TESTS_AT_ONCE: usize = 2048;
/// How many results of each operation are remembered.
const REMEMBERED: usize = 1 << 12;

/// Equal sets mostly have one number, but need not.
#[derive(Clone, Copy, PartialEq)]
pub struct SetId(u32);

impl SetId {
    pub const EMPTY: Self = Self(0);
}

pub struct TestSets {
    /// A bit for each test, set after set.
    words: Vec<u64>,
    /// Of one set.
    width: usize,
    /// For unions and for intersections: two operands and their result, at a hash of the operands.
    known: [Vec<[SetId; 3]>; 2],
}

impl TestSets {
    pub fn new(tests: usize) -> Self {
        let width = tests.div_ceil(64).max(1);
        let nothing = vec![[SetId::EMPTY; 3]; REMEMBERED];
        Self { words: vec![0; width], width, known: [nothing.clone(), nothing] }
    }

    pub fn with_tests(&mut self, tests: &[usize]) -> SetId {
        let start = self.words.len();
        self.words.resize(start + self.width, 0);
        for test in tests {
            self.words[start + test / 64] |= 1 << (test % 64);
        }
        SetId((start / self.width) as u32)
    }

    pub fn includes(&self, set: SetId, test: usize) -> bool {
        self.bits(set)[test / 64] & (1 << (test % 64)) != 0
    }

    /// It is `one` itself if `other` adds nothing.
    pub fn union(&mut self, one: SetId, other: SetId) -> SetId {
        match [one, other] {
            [_, SetId::EMPTY] => one,
            [SetId::EMPTY, _] => other,
            _ => self.combine::<true>(one, other),
        }
    }

    pub fn intersection(&mut self, one: SetId, other: SetId) -> SetId {
        if one == other || other == SetId::EMPTY { other } else { self.combine::<false>(one, other) }
    }

    fn combine<const IS_UNION: bool>(&mut self, one: SetId, other: SetId) -> SetId {
        let slot = (one.0.wrapping_mul(0x9e37_79b1) ^ other.0) as usize % REMEMBERED;
        let [left, right, result] = self.known[usize::from(IS_UNION)][slot];
        if left == one && right == other {
            return result;
        }
        let (mut only_in_one, mut only_in_other, mut in_both) = (0, 0, 0);
        for (&a, &b) in self.bits(one).iter().zip(self.bits(other)) {
            only_in_one |= a & !b;
            only_in_other |= b & !a;
            in_both |= a & b;
        }
        let result = match (only_in_one, only_in_other, in_both) {
            (_, 0, _) if IS_UNION => one,
            (0, _, _) if IS_UNION => other,
            (0, _, _) => one,
            (_, 0, _) => other,
            (_, _, 0) if !IS_UNION => SetId::EMPTY,
            _ => {
                let start = self.words.len();
                self.words.extend_from_within(one.0 as usize * self.width..(one.0 as usize + 1) * self.width);
                let (older, new) = self.words.split_at_mut(start);
                for (word, &more) in new.iter_mut().zip(&older[other.0 as usize * self.width..]) {
                    *word = if IS_UNION { *word | more } else { *word & more };
                }
                SetId((start / self.width) as u32)
            }
        };
        self.known[usize::from(IS_UNION)][slot] = [one, other, result];
        result
    }

    fn bits(&self, set: SetId) -> &[u64] {
        &self.words[set.0 as usize * self.width..][..self.width]
    }
}
