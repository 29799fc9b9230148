//! The predecessor lists of a directed graph, built by counting sort.

/// For each target vertex, the sources of its incoming edges.
pub struct ReverseAdjacency {
    starts: Vec<usize>,
    sources: Vec<u32>,
}

impl ReverseAdjacency {
    /// `targets_of` gives the successors of a source, and is called twice for each.
    pub fn new<I: Iterator<Item = usize>>(
        source_count: usize,
        target_count: usize,
        targets_of: impl Fn(usize) -> I,
    ) -> Self {
        let edges = |source| targets_of(source).map(move |target| (source, target));
        Self::from_edges(target_count, || (0..source_count).flat_map(edges))
    }

    /// `edges` gives `(source, target)` pairs, and is called twice.
    pub fn from_edges<I: Iterator<Item = (usize, usize)>>(
        target_count: usize,
        edges: impl Fn() -> I,
    ) -> Self {
        let mut starts = vec![0; target_count + 1];
        edges().for_each(|(_, target)| starts[target] += 1);
        for target in 0..target_count {
            starts[target + 1] += starts[target];
        }
        // Each entry is now the end of its list, and moves to the start as the list is filled.
        let mut sources = vec![0; starts[target_count]];
        edges().for_each(|(source, target)| {
            starts[target] -= 1;
            sources[starts[target]] = source as u32;
        });
        Self { starts, sources }
    }

    /// The predecessors of `target`, in reverse order of insertion.
    #[inline]
    pub fn sources(&self, target: usize) -> impl ExactSizeIterator<Item = usize> {
        self.sources[self.starts[target]..self.starts[target + 1]].iter().map(|&source| source as usize)
    }
}
