//! The keys that pass a test, in a form that answers "does any key of this page pass?" with two searches.

use std::borrow::Borrow;
use std::sync::Arc;

/// A set of keys, as the sorted edges at which membership flips.
///
/// `x < 5` starts inside and has the edge 5. `x IN (2, 7)` starts outside and has the edges 2, 3, 7 and 8.
#[derive(Clone, Debug)]
pub(super) struct KeySet<K> {
    /// Whether the keys below the first edge are members.
    starts_inside: bool,
    edges: Arc<[K]>,
    /// Whether every other edge is a member, and there are no other members.
    is_list: bool,
}

impl<K: Ord> KeySet<K> {
    pub fn below(limit: K) -> Self {
        Self {
            starts_inside: true,
            edges: Arc::new([limit]),
            is_list: false,
        }
    }

    pub fn list(mut members: Vec<K>, least_above: impl Fn(&K) -> K) -> Self {
        members.sort_unstable();
        members.dedup();
        let mut edges = Vec::with_capacity(2 * members.len());
        for member in members {
            let end = least_above(&member);
            edges.push(member);
            edges.push(end);
        }
        Self {
            starts_inside: false,
            edges: edges.into(),
            is_list: true,
        }
    }

    pub fn complement_if(mut self, is_negated: bool) -> Self {
        if is_negated {
            self.starts_inside = !self.starts_inside;
            self.is_list = false;
        }
        self
    }

    pub fn is_list(&self) -> bool {
        self.is_list
    }

    #[inline]
    fn edges_up_to<Q: Ord + ?Sized>(&self, key: &Q) -> usize
    where
        K: Borrow<Q>,
    {
        self.edges.partition_point(|edge| edge.borrow() <= key)
    }

    #[inline]
    pub fn contains<Q: Ord + ?Sized>(&self, key: &Q) -> bool
    where
        K: Borrow<Q>,
    {
        let has_flipped = self.edges_up_to(key) % 2 == 1;
        has_flipped != self.starts_inside
    }

    /// Whether a key from `low` to `high` may be in the set.
    pub fn overlaps(&self, low: &K, high: &K) -> bool {
        self.contains(low) || !self.edges_within(low, high).is_empty()
    }

    /// The edges above `low`, up to `high`.
    pub fn edges_within(&self, low: &K, high: &K) -> &[K] {
        &self.edges[self.edges_up_to(low)..self.edges_up_to(high)]
    }

    /// The members within `bounds`, or all of them. Only for a set that [`Self::is_list`].
    pub fn members(&self, bounds: Option<&(K, K)>) -> impl Iterator<Item = &K> {
        let mut edges = &self.edges[..];
        if let Some((low, high)) = bounds {
            // Members are at the even positions, and `low` may be one itself.
            let start = self.edges_up_to(low) / 2 * 2;
            edges = &edges[start..self.edges_up_to(high)];
        }
        edges.iter().step_by(2)
    }
}
