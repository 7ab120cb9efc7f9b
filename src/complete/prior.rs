//! How other projects use the JDK: counts of its methods' calls in each portable context.

use rustc_hash::FxHashMap;

use super::context::{Context, PORTABLE, mix};
use super::sites::Site;

/// The counts that one method has: one for each portable slot, and one regardless of context.
pub const COUNTS: usize = PORTABLE.len() + 1;
/// A count is kept if this many projects add to it, and it is at least this high.
const MIN_PROJECTS: usize = 2;
const MIN_COUNT: f32 = 3.0;
/// The low bits of an entry hold a count's logarithm, in steps of this.
const COUNT_BITS: u32 = 5;
const STEP: f32 = 0.3;

/// Sorted. Each is the top of a key's hash, and a count.
#[derive(Clone, Default)]
pub struct Prior(pub Vec<u32>);

/// One project's counts.
pub type Usage = FxHashMap<u32, u32>;

/// Whether it may have counts for the methods of a type.
pub fn covers(binary_name: &str) -> bool {
    binary_name.starts_with("java")
}

fn keys(owner: u32, name: u32, context: &Context) -> impl Iterator<Item = u32> {
    let member = mix(owner, name);
    let in_context =
        PORTABLE.iter().map(move |&slot| mix(member, (slot as u32) << 16 | u32::from(context.slots[slot])));
    [member].into_iter().chain(in_context).map(|key| key >> COUNT_BITS)
}

impl Prior {
    pub fn usage<'s>(sites: impl Iterator<Item = &'s Site>) -> Usage {
        let mut usage = Usage::default();
        for site in sites.filter(|site| site.origin == Site::LIBRARY) {
            for key in keys(site.owner, site.name, &site.context) {
                *usage.entry(key).or_default() += 1;
            }
        }
        usage
    }

    pub fn new<'u>(projects: impl Iterator<Item = &'u Usage>) -> Self {
        let mut totals = FxHashMap::<u32, (usize, f32)>::default();
        for (&key, &count) in projects.flatten() {
            let (projects, total) = totals.entry(key).or_default();
            // One project's habit should not outweigh what many do.
            *projects += 1;
            *total += (count as f32).powf(0.75);
        }
        let kept = totals.into_iter().filter(|&(_, (projects, total))| projects >= MIN_PROJECTS && total >= MIN_COUNT);
        let entry = |(key, (_, total)): (u32, (usize, f32))| {
            key << COUNT_BITS | ((total.ln() / STEP) as u32).min((1 << COUNT_BITS) - 1)
        };
        Self(itertools::sorted(kept.map(entry)).collect())
    }

    /// Adds a method's counts: first regardless of context, then in each of the cursor's.
    pub fn add(&self, owner: u32, name: u32, context: &Context, counts: &mut [f32; COUNTS]) {
        for (at, key) in keys(owner, name, context).enumerate() {
            match self.0.binary_search_by_key(&key, |entry| entry >> COUNT_BITS) {
                Ok(found) => {
                    counts[at] += crate::embed::kernels::exp((self.0[found] % (1 << COUNT_BITS)) as f32 * STEP);
                }
                Err(_) if at == 0 => return,
                Err(_) => {}
            }
        }
    }
}
