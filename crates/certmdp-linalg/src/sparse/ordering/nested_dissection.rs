//! Nested dissection with level-set separators (George, 1973; George and Liu, 1978).
//!
//! A separator splits the graph in two, and is ordered after both halves, which are split recursively. An edge changes
//! the graph distance from a landmark vertex by at most 1, so every level set of that distance is a separator. The
//! distances from a few landmarks are computed once, and serve as coordinates for all splits.

use std::ops::Range;

use crate::backend::{Interrupt, Poller};
use crate::sparse::ReverseAdjacency;
use crate::tuning::dissection::{DENSE_DEGREE_FACTOR, DENSE_DEGREE_OFFSET, LANDMARK_COUNT, MAX_LEAF_SIZE};
use crate::tuning::monitor::GRAPH_WORK_PER_ENTRY;

const UNVISITED: u32 = u32::MAX;

/// A node of the elimination tree. Vertices are identified by their positions in the ordering.
pub(crate) struct Front {
    /// The vertices that the front eliminates.
    pub(crate) pivots: Range<usize>,
    /// The later vertices that are adjacent to them after fill, in increasing order.
    pub(crate) boundary: Vec<u32>,
    pub(crate) children: Vec<usize>,
}

pub(crate) struct NestedDissection {
    /// The position of each vertex. The last position is in no front.
    pub(crate) positions: Vec<u32>,
    /// In postorder.
    pub(crate) fronts: Vec<Front>,
    /// For each front, the edges whose earlier endpoint it eliminates.
    edges_by_front: ReverseAdjacency,
}

#[derive(Clone, Copy)]
struct Vertex {
    index: u32,
    distances: [u32; LANDMARK_COUNT],
}

/// The ordering under construction.
#[derive(Default)]
struct TreeBuilder {
    order: Vec<u32>,
    fronts: Vec<Front>,
    level_sizes: Vec<usize>,
}

impl NestedDissection {
    /// Orders the undirected graph whose edge `k` has the endpoints `get_edge(k)`, with `last_vertex` last. Returns
    /// `None` as soon as `accept_front` rejects a front; it is called in postorder.
    pub(crate) fn new(
        (vertex_count, edge_count): (usize, usize),
        get_edge: impl Fn(usize) -> (usize, usize),
        last_vertex: usize,
        mut accept_front: impl FnMut(&Front) -> bool,
        poller: &mut Poller,
    ) -> Result<Option<Self>, Interrupt> {
        let edges = || (0..edge_count).map(&get_edge);
        let neighbours =
            ReverseAdjacency::from_edges(vertex_count, || edges().flat_map(|(a, b)| [(a, b), (b, a)]));
        // Vertices of high degree would make all distances short, so they form the root front.
        let max_degree = DENSE_DEGREE_OFFSET + DENSE_DEGREE_FACTOR * edge_count / vertex_count;
        let is_dense =
            |&vertex: &usize| vertex != last_vertex && neighbours.sources(vertex).len() > max_degree;
        let dense_vertices = Vec::from_iter((0..vertex_count).filter(is_dense));
        let excluded = [&dense_vertices[..], &[last_vertex]].concat();
        let mut vertices = compute_coordinates(&neighbours, vertex_count, &excluded, poller)?;
        drop(neighbours);

        let mut builder = TreeBuilder::default();
        let children = vec![builder.dissect(&mut vertices, poller)?];
        builder.push_front(dense_vertices.iter().map(|&vertex| vertex as u32), children);
        let TreeBuilder { mut order, mut fronts, .. } = builder;
        order.push(last_vertex as u32);
        let (mut positions, mut front_indices) = (vec![0; vertex_count], vec![u32::MAX; vertex_count]);
        order.iter().zip(0..).for_each(|(&vertex, position)| positions[vertex as usize] = position);
        for (front, index) in fronts.iter().zip(0..) {
            order[front.pivots.clone()].iter().for_each(|&vertex| front_indices[vertex as usize] = index);
        }
        let owners = || edges().map(|(a, b)| front_indices[a].min(front_indices[b]) as usize).enumerate();
        let edges_by_front = ReverseAdjacency::from_edges(fronts.len(), owners);

        // Symbolic factorisation.
        let mut markers = vec![usize::MAX; vertex_count];
        for index in 0..fronts.len() {
            let (Front { pivots, children, .. }, mut boundary) = (&fronts[index], Vec::new());
            let adjacent =
                edges_by_front.sources(index).map(&get_edge).map(|(a, b)| positions[a].max(positions[b]));
            let inherited = children.iter().flat_map(|&child| fronts[child].boundary.iter().copied());
            inherited.chain(adjacent).for_each(|position| {
                if position as usize >= pivots.end
                    && std::mem::replace(&mut markers[position as usize], index) != index
                {
                    boundary.push(position);
                }
            });
            boundary.sort_unstable();
            poller.add_work(GRAPH_WORK_PER_ENTRY * (boundary.len() + edges_by_front.sources(index).len()))?;
            fronts[index].boundary = boundary;
            if !accept_front(&fronts[index]) {
                return Ok(None);
            }
        }
        Ok(Some(Self { positions, fronts, edges_by_front }))
    }

    /// The indices of the edges that `front` assembles.
    pub(crate) fn edges(&self, front: usize) -> impl Iterator<Item = usize> {
        self.edges_by_front.sources(front)
    }
}

impl TreeBuilder {
    /// Appends the subtree of `vertices`, and returns its root. No half exceeds two thirds, so the depth is logarithmic.
    fn dissect(&mut self, vertices: &mut [Vertex], poller: &mut Poller) -> Result<usize, Interrupt> {
        let (mut children, mut separator) = (Vec::new(), vertices);
        if separator.len() > MAX_LEAF_SIZE {
            poller.add_work(GRAPH_WORK_PER_ENTRY * separator.len())?;
            let candidates = (0..LANDMARK_COUNT)
                .map(|landmark| (landmark, find_separator(separator, landmark, &mut self.level_sizes)));
            let (landmark, (_, levels)) =
                candidates.min_by(|a, b| a.1.0.total_cmp(&b.1.0)).expect("LANDMARK_COUNT is positive");
            for side in [0..levels.start, levels.end..UNVISITED] {
                let count = itertools::partition(&mut *separator, |vertex| {
                    side.contains(&vertex.distances[landmark])
                });
                if count > 0 {
                    children
                        .push(self.dissect(separator.split_off_mut(..count).unwrap_or_default(), poller)?);
                }
            }
        }
        Ok(self.push_front(separator.iter().map(|vertex| vertex.index), children))
    }

    fn push_front(&mut self, pivots: impl Iterator<Item = u32>, children: Vec<usize>) -> usize {
        let start = self.order.len();
        self.order.extend(pivots);
        self.fronts.push(Front { pivots: start..self.order.len(), boundary: Vec::new(), children });
        self.fronts.len() - 1
    }
}

/// The vertices that are not `excluded`, with their distances from landmarks chosen by farthest-point sampling.
fn compute_coordinates(
    neighbours: &ReverseAdjacency,
    vertex_count: usize,
    excluded: &[usize],
    poller: &mut Poller,
) -> Result<Vec<Vertex>, Interrupt> {
    let mut initial = vec![UNVISITED; vertex_count];
    excluded.iter().for_each(|&vertex| initial[vertex] = 0);
    let indices = (0..vertex_count as u32).filter(|&index| initial[index as usize] == UNVISITED);
    let mut vertices = Vec::from_iter(indices.map(|index| Vertex { index, distances: [0; LANDMARK_COUNT] }));
    let mut min_distances = compute_distances(neighbours, 0, initial.clone(), poller)?;
    for k in 0..LANDMARK_COUNT {
        let landmark = (0..vertex_count).max_by_key(|&vertex| min_distances[vertex]).unwrap_or(0);
        let distances = compute_distances(neighbours, landmark, initial.clone(), poller)?;
        vertices.iter_mut().for_each(|vertex| vertex.distances[k] = distances[vertex.index as usize]);
        for (min_distance, distance) in min_distances.iter_mut().zip(distances) {
            *min_distance = if k == 0 { distance } else { distance.min(*min_distance) };
        }
    }
    Ok(vertices)
}

/// Fills the unvisited `distances` by breadth-first search. Further components follow after an empty level.
fn compute_distances(
    neighbours: &ReverseAdjacency,
    landmark: usize,
    mut distances: Vec<u32>,
    poller: &mut Poller,
) -> Result<Vec<u32>, Interrupt> {
    let (mut queue, mut head, mut level) = (Vec::with_capacity(distances.len()), 0, 0);
    for root in [landmark].into_iter().chain(0..distances.len()) {
        if distances[root] == UNVISITED {
            distances[root] = level + 2;
            queue.push(root as u32);
        }
        while let Some(&vertex) = queue.get(head) {
            (head, level) = (head + 1, distances[vertex as usize]);
            let adjacent = neighbours.sources(vertex as usize);
            poller.add_work(GRAPH_WORK_PER_ENTRY * adjacent.len())?;
            for neighbour in adjacent {
                if distances[neighbour] == UNVISITED {
                    distances[neighbour] = level + 1;
                    queue.push(neighbour as u32);
                }
            }
        }
    }
    Ok(distances)
}

/// The smallest ratio cut among the balanced level sets of `landmark`, and that set's range of distances.
fn find_separator(vertices: &[Vertex], landmark: usize, level_sizes: &mut Vec<usize>) -> (f64, Range<u32>) {
    let distances = vertices.iter().map(|vertex| vertex.distances[landmark]);
    let (low, high) = distances
        .clone()
        .fold((UNVISITED, 0), |(low, high), distance| (low.min(distance), high.max(distance)));
    // Adjacent levels are merged so that there are at most twice as many levels as vertices.
    let shift = ((high - low) as usize / (2 * vertices.len()) + 1).ilog2();
    level_sizes.clear();
    level_sizes.resize(((high - low) >> shift) as usize + 1, 0);
    distances.for_each(|distance| level_sizes[((distance - low) >> shift) as usize] += 1);
    let ((mut best_ratio, mut best_level), mut count_before) = ((f64::INFINITY, 0), 0);
    for (level, &size) in (0..).zip(&*level_sizes) {
        let count_after = vertices.len() - count_before - size;
        if 3 * count_before.max(count_after) <= 2 * vertices.len() {
            let ratio = (size + 1) as f64 / ((count_before + 1) as f64 * (count_after + 1) as f64);
            if ratio < best_ratio {
                (best_ratio, best_level) = (ratio, level);
            }
        }
        count_before += size;
    }
    (best_ratio, low + (best_level << shift)..low.saturating_add((best_level + 1) << shift))
}
