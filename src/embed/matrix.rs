//! Row-major matrices, and the vector kernels that the models share.
//!
//! The instruction set is chosen at run time, but each kernel fixes its order of operations, so that
//! neither the thread count nor the batch size changes a bit.

use multiversion::multiversion;
use rayon::prelude::*;

#[derive(Debug, Clone, PartialEq)]
pub struct Matrix {
    pub cols: usize,
    pub data: Vec<f32>,
}

/// A matrix or its transpose, as one operand of a product.
#[derive(Clone, Copy)]
pub struct View<'a> {
    data: &'a [f32],
    shape: [usize; 2],
    strides: [usize; 2],
}

impl Matrix {
    pub fn zeros(rows: usize, cols: usize) -> Self {
        Self { cols, data: vec![0.0; rows * cols] }
    }

    pub fn from_rows<'a>(cols: usize, rows: impl IntoIterator<Item = &'a [f32]>) -> Self {
        let mut data = Vec::new();
        for row in rows {
            data.extend_from_slice(row);
        }
        Self { cols, data }
    }

    pub fn row_count(&self) -> usize {
        self.data.len() / self.cols
    }

    pub fn row(&self, index: usize) -> &[f32] {
        &self.data[index * self.cols..][..self.cols]
    }

    pub fn row_mut(&mut self, index: usize) -> &mut [f32] {
        &mut self.data[index * self.cols..][..self.cols]
    }

    pub fn rows(&self) -> std::slice::ChunksExact<'_, f32> {
        self.data.chunks_exact(self.cols)
    }

    pub fn rows_mut(&mut self) -> std::slice::ChunksExactMut<'_, f32> {
        self.data.chunks_exact_mut(self.cols)
    }

    pub fn par_rows_mut(&mut self) -> rayon::slice::ChunksExactMut<'_, f32> {
        self.data.par_chunks_exact_mut(self.cols)
    }

    #[must_use]
    pub fn transposed(&self) -> Self {
        Self {
            cols: self.row_count(),
            data: (0..self.cols).flat_map(|col| self.rows().map(move |row| row[col])).collect(),
        }
    }

    /// The mean of the rows.
    pub fn mean(&self) -> Vec<f32> {
        let mut mean = vec![0.0; self.cols];
        let share = 1.0 / self.row_count() as f32;
        for row in self.rows() {
            add_scaled(&mut mean, share, row);
        }
        mean
    }

    pub fn view(&self) -> View<'_> {
        View::of(&self.data, self.cols)
    }
}

impl<'a> View<'a> {
    pub fn of(data: &'a [f32], cols: usize) -> Self {
        Self { data, shape: [data.len() / cols, cols], strides: [cols, 1] }
    }

    pub fn shape(self) -> [usize; 2] {
        self.shape
    }

    #[must_use]
    pub fn transposed(self) -> Self {
        Self { shape: [self.shape[1], self.shape[0]], strides: [self.strides[1], self.strides[0]], ..self }
    }

    /// The product, computed on the current rayon pool.
    pub fn times(self, right: View) -> Matrix {
        const BAND: usize = 256;
        let mut product = Matrix::zeros(self.shape[0], right.shape[1]);
        if self.shape[0] <= BAND {
            self.times_into(right, &mut product.data);
            return product;
        }
        product.data.par_chunks_mut(BAND * right.shape[1]).enumerate().for_each(|(band, out)| {
            let data = self.data.get(band * BAND * self.strides[0]..).unwrap_or_default();
            View { data, shape: [out.len() / right.shape[1], self.shape[1]], ..self }.times_into(right, out);
        });
        product
    }

    /// Overwrites `out` with the product, on this thread.
    pub fn times_into(self, right: View, out: &mut [f32]) {
        let [rows, inner] = self.shape;
        let [right_rows, cols] = right.shape;
        assert!(inner == right_rows && out.len() == rows * cols && self.fits() && right.fits());
        let [a, b] = self.strides.map(|stride| stride as isize);
        let [c, d] = right.strides.map(|stride| stride as isize);
        // SAFETY: the assertion keeps every index within its slice, and `out` is borrowed uniquely.
        unsafe {
            let left = self.data.as_ptr();
            let right = right.data.as_ptr();
            let out = out.as_mut_ptr();
            matrixmultiply::sgemm(rows, inner, cols, 1.0, left, a, b, right, c, d, 0.0, out, cols as isize, 1);
        }
    }

    fn fits(self) -> bool {
        let [rows, cols] = self.shape;
        rows == 0 || cols == 0 || (rows - 1) * self.strides[0] + (cols - 1) * self.strides[1] < self.data.len()
    }
}

#[multiversion(targets = "simd")]
pub fn dot(left: &[f32], right: &[f32]) -> f32 {
    let (left, left_rest) = left.as_chunks::<16>();
    let (right, right_rest) = right.as_chunks::<16>();
    let mut lanes = [0.0; 16];
    for (left, right) in left.iter().zip(right) {
        for lane in 0..16 {
            lanes[lane] += left[lane] * right[lane];
        }
    }
    lanes.iter().sum::<f32>() + left_rest.iter().zip(right_rest).map(|(left, right)| left * right).sum::<f32>()
}

#[multiversion(targets = "simd")]
pub fn add_scaled(sum: &mut [f32], scale: f32, addend: &[f32]) {
    for (sum, addend) in sum.iter_mut().zip(addend) {
        *sum += scale * addend;
    }
}

/// Scales to unit length, unless the vector is all but zero.
pub fn normalise(vector: &mut [f32]) {
    let length = dot(vector, vector).sqrt();
    let scale = if length > 1e-12 { 1.0 / length } else { 0.0 };
    for value in vector.iter_mut() {
        *value *= scale;
    }
}
