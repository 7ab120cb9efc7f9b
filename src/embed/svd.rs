//! A truncated singular value decomposition, by randomised subspace iteration.

use super::matrix::{Matrix, add_scaled, dot, normalise};

const EXTRA_DIRECTIONS: usize = 16;
const ITERATIONS: usize = 3;

/// The leading right singular vectors, as rows, and their singular values. Directions beyond the
/// matrix's rank are zero.
pub fn leading_directions(matrix: &Matrix, count: usize, rng: &mut fastrand::Rng) -> (Matrix, Vec<f32>) {
    let width = count + EXTRA_DIRECTIONS;
    let mut basis = Matrix::zeros(width, matrix.cols);
    basis.data.fill_with(|| rng.f32() - 0.5);
    for _ in 0..ITERATIONS {
        basis = matrix.view().times(basis.view().transposed()).view().transposed().times(matrix.view());
        orthonormalise(&mut basis);
    }
    let projected = matrix.view().times(basis.view().transposed());
    let gram = projected.view().transposed().times(projected.view());
    let eigen = nalgebra::DMatrix::from_iterator(width, width, gram.data.into_iter().map(f64::from)).symmetric_eigen();
    let mut order: Vec<usize> = (0..width).collect();
    order.sort_by(|&a, &b| eigen.eigenvalues[b].total_cmp(&eigen.eigenvalues[a]));
    order.truncate(count);

    let weights =
        order.iter().flat_map(|&at| (0..width).map(move |row| (row, at))).map(|at| eigen.eigenvectors[at] as f32);
    let rotation = Matrix { cols: width, data: weights.collect() };
    (
        rotation.view().times(basis.view()),
        order.iter().map(|&at| eigen.eigenvalues[at].max(0.0).sqrt() as f32).collect(),
    )
}

/// Gram-Schmidt. Each row is projected twice, since once leaves too much of the others in 32 bits.
fn orthonormalise(basis: &mut Matrix) {
    let cols = basis.cols;
    for index in 0..basis.row_count() {
        let (done, rest) = basis.data.split_at_mut(index * cols);
        let row = &mut rest[..cols];
        normalise(row);
        for earlier in done.chunks_exact(cols).chain(done.chunks_exact(cols)) {
            add_scaled(row, -dot(row, earlier), earlier);
        }
        if dot(row, row) < 1e-11 {
            row.fill(0.0);
        }
        normalise(row);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_singular_values_of_a_scaled_permutation() {
        let mut matrix = Matrix::zeros(40, 30);
        for (row, col, value) in [(3, 7, 2.0), (11, 0, -9.0), (39, 29, 5.0)] {
            matrix.row_mut(row)[col] = value;
        }
        let (directions, values) = leading_directions(&matrix, 4, &mut fastrand::Rng::with_seed(1));
        for (found, expected) in values.iter().zip([9.0, 5.0, 2.0, 0.0]) {
            assert!((found - expected).abs() < 1e-3, "{values:?}");
        }
        assert!([0, 29, 7].iter().zip(directions.rows()).all(|(&col, row)| row[col].abs() > 0.999));
    }
}
