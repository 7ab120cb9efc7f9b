//! The methods nearest to a vector, across all the parts of an index.

use itertools::Itertools;

use super::segment::Section;
use super::{Index, Place};
use crate::embed::nearest::{Probe, Scan};

impl Index {
    /// The methods nearest to one, with their cosines. Empty if there are no vectors.
    pub fn similar(&self, place: Place, count: usize) -> Vec<(Place, f32)> {
        let probe = Probe { bytes: self.parts[place.0].segment.vector(place.1).into(), scale: self.entry(place).scale };
        let shortlist = (20 * count).max(2000) + self.methods() / 250;
        self.nearest(&probe, count, shortlist, |other| other != place)
    }

    pub(super) fn cosine(&self, probe: &Probe, place: Place) -> f32 {
        probe.cosine(self.parts[place.0].segment.vector(place.1), self.entry(place).scale)
    }

    pub(super) fn nearest(
        &self,
        probe: &Probe,
        count: usize,
        shortlist: usize,
        allows: impl Fn(Place) -> bool + Sync,
    ) -> Vec<(Place, f32)> {
        let scans = self.each_part(|at, part| {
            let is_wanted = |method| part.is_live(method) && allows(Place(at, method));
            probe.scan(part.segment.section(Section::Signs), part.segment.catalogue.methods, is_wanted)
        });
        let radius = Scan::radius(&scans, shortlist);
        let order = |a: &(Place, f32), b: &(Place, f32)| {
            b.1.total_cmp(&a.1).then_with(|| self.entry(a.0).id.cmp(&self.entry(b.0).id))
        };
        let best = self.each_part(|at, _| {
            let near = scans[at].within(radius).map(|it| Place(at, it as u32));
            near.map(|place| (place, self.cosine(probe, place))).k_smallest_relaxed_by(count, order).collect_vec()
        });
        best.into_iter().flatten().k_smallest_by(count, order).collect()
    }
}
