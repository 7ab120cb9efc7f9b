//! Arrays that lie in one run of bytes, as the completion and search segments keep them.

use bytes::Bytes;

/// Bytes that can be cast to slices of any integer.
pub fn aligned(words: Vec<u64>) -> Bytes {
    struct Aligned(Vec<u64>);
    impl AsRef<[u8]> for Aligned {
        fn as_ref(&self) -> &[u8] {
            bytemuck::cast_slice(&self.0)
        }
    }
    Bytes::from_owner(Aligned(words))
}

/// The items that have a key, among those sorted by it.
pub fn with_key<T, K: Ord>(sorted: &[T], wanted: K, key: impl Fn(&T) -> K) -> &[T] {
    let from = &sorted[sorted.partition_point(|it| key(it) < wanted)..];
    // Most runs are short, and a search of all the rest would miss the cache at each step.
    let mut bound = 1;
    while from.get(bound).is_some_and(|it| key(it) == wanted) {
        bound *= 4;
    }
    let near = &from[..bound.min(from.len())];
    &near[..near.partition_point(|it| key(it) == wanted)]
}

#[cfg(test)]
mod tests {
    #[test]
    fn runs_of_any_length_are_found_whole() {
        let sorted: Vec<usize> = (0..70).flat_map(|key| vec![key; key]).collect();
        for key in 0..70 {
            assert_eq!(super::with_key(&sorted, key, |it| *it), vec![key; key]);
        }
        assert!(super::with_key(&sorted, 70, |it| *it).is_empty());
    }
}
