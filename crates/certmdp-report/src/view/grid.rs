//! A two-dimensional layout of states by their coordinates.

use certmdp::{Coordinates, Mdp};

use super::coordinate_axis::CoordinateAxis;
use super::directions::infer_directions;
use crate::draw::Plot;
use crate::draw::colors::Legend;
use crate::html::Html;

/// The maximum number of cells per side. Even an incompressible image then takes less than 100 kB.
const MAX_CELLS: usize = 250;

pub(crate) struct Grid {
    /// The indices of the horizontal and the vertical coordinate.
    axes: [usize; 2],
    coordinate_axes: [CoordinateAxis; 2],
    /// Whether the vertical coordinate increases downwards, like the rows of a map.
    is_y_inverted: bool,
    /// The state of each cell, row-major from the top. If states share a cell, the first of them.
    pub(super) cells: Vec<Option<usize>>,
    has_shared_cells: bool,
    /// If the actions are moves on the grid, the displacement (right, down) of each.
    pub(super) directions: Option<Vec<[i64; 2]>>,
}

impl Grid {
    pub(super) fn new(
        mdp: &Mdp,
        coordinates: &Coordinates,
        [first, second]: [usize; 2],
        states: &[usize],
    ) -> Self {
        let name = |axis: usize| coordinates.axes[axis].to_lowercase();
        let is_first_horizontal = ["x", "east", "column", "col"].contains(&&*name(first));
        let axes = if is_first_horizontal { [first, second] } else { [second, first] };
        let directions = infer_directions(mdp, coordinates, axes);
        let is_y_inverted = name(axes[1]) == "row" || (directions.is_some() && !is_first_horizontal);
        let coordinate_axes = axes.map(|axis| {
            let positions = states.iter().filter_map(|&state| Some(coordinates.of(state)?[axis]));
            CoordinateAxis::new(&coordinates.axes[axis], positions, MAX_CELLS)
        });
        let to_screen_direction = |[dx, dy]: [i64; 2]| [dx, if is_y_inverted { dy } else { -dy }];
        let directions =
            directions.map(|directions| directions.into_iter().map(to_screen_direction).collect());
        let cells = vec![None; coordinate_axes[0].cell_count() * coordinate_axes[1].cell_count()];
        let mut grid =
            Self { axes, coordinate_axes, is_y_inverted, cells, has_shared_cells: false, directions };
        for &state in states {
            let cell =
                grid.find_cell(coordinates, state).expect("the axes contain the coordinates of every state");
            grid.has_shared_cells |= *grid.cells[cell].get_or_insert(state) != state;
        }
        grid
    }

    pub(super) fn width(&self) -> usize {
        self.coordinate_axes[0].cell_count()
    }

    pub(super) fn height(&self) -> usize {
        self.coordinate_axes[1].cell_count()
    }

    fn find_cell(&self, coordinates: &Coordinates, state: usize) -> Option<usize> {
        let position = coordinates.of(state)?;
        let (column, row) = (
            self.coordinate_axes[0].find_cell(position[self.axes[0]])?,
            self.coordinate_axes[1].find_cell(position[self.axes[1]])?,
        );
        Some(if self.is_y_inverted { row } else { self.height() - 1 - row } * self.width() + column)
    }

    /// The centre of a state's cell, as fractions of the width from the left and of the height from the top.
    pub(crate) fn locate(&self, mdp: &Mdp, state: usize) -> Option<[f64; 2]> {
        let cell = self.find_cell(mdp.labels().coordinates.as_ref()?, state)?;
        let get_centre = |position: usize, cell_count: usize| (position as f64 + 0.5) / cell_count as f64;
        Some([get_centre(cell % self.width(), self.width()), get_centre(cell / self.width(), self.height())])
    }

    pub(super) fn get_note(&self) -> Option<String> {
        let [x_stride, y_stride] = [0, 1].map(|axis| self.coordinate_axes[axis].stride);
        self.has_shared_cells.then(|| match x_stride * y_stride {
            1 => "Where states have the same coordinates, the first is shown.".into(),
            _ => format!("Each cell shows one state of a block {x_stride} wide and {y_stride} high."),
        })
    }

    /// Width divided by height. Cells are square unless the ratio would be extreme.
    pub(super) fn aspect(&self) -> f64 {
        let cell_ratio = self.width() as f64 / self.height() as f64;
        if self.directions.is_some() { cell_ratio.clamp(0.5, 8.0) } else { cell_ratio.clamp(1.0, 2.0) }
    }

    pub(super) fn render_plot(&self, title: &str, body: Html, legend: Legend) -> Html {
        let (x_axis, y_axis) = (
            self.coordinate_axes[0].build_axis(false),
            self.coordinate_axes[1].build_axis(self.is_y_inverted),
        );
        Html::render(&Plot { title, x_axis, y_axis, aspect: Some(self.aspect()), body, legend })
    }
}
