// Kernels on panels: row-major matrices of LANES columns, one row a vertex.
//
// The file is compiled once for each pair of types: panels hold `Stored`, and the matrix and the
// arithmetic are `Real`, which may be wider. Every sum is taken in an order that the problem alone
// fixes, so results repeat bit for bit. runtime.py defines the types and THREADS, the size of a block.

typedef long long Index;

constexpr int LANES = 16;
// A row is shared by four threads, a *team*, each of which moves its lanes in one access.
constexpr int QUADS = LANES / 4, ROWS_PER_BLOCK = THREADS / QUADS;
// The kernels that sum over all rows give a thread one lane of every SLICES-th row.
constexpr int SLICES = THREADS / LANES;
static_assert(SLICES == LANES, "`gram` has one thread for each pair of lanes");

#define KERNEL extern "C" __global__ void __launch_bounds__(THREADS)
#define FOUR_TIMES(k) _Pragma("unroll") for (int k = 0; k < 4; ++k)

template <typename T> struct alignas(16) Four { T at[4]; };
typedef Four<Real> Quad;

template <typename T> __device__ Quad load(const T* panel, Index row, int quad) {
    Four<T> raw = reinterpret_cast<const Four<T>*>(panel)[row * QUADS + quad];
    Quad value;
    FOUR_TIMES(k) value.at[k] = raw.at[k];
    return value;
}

template <typename T> __device__ void store(T* panel, Index row, int quad, Quad value) {
    Four<T> raw;
    FOUR_TIMES(k) raw.at[k] = value.at[k];
    reinterpret_cast<Four<T>*>(panel)[row * QUADS + quad] = raw;
}

// a x + y
__device__ Quad add(Real a, Quad x, Quad y) {
    FOUR_TIMES(k) y.at[k] += a * x.at[k];
    return y;
}

// ---------------------------------------------------------------------------- sparse products

// CSR, with its longer rows listed so that hubs do not hold up a launch: first the `longs`, which
// get a block each, and then the `mediums`, which get MEDIUM_TEAMS teams each.
struct Matrix {
    const Index* indptr;
    const unsigned* indices;
    const Real* weights;
    const Index* listed;
    Index rows, longs, mediums;
};

// A team's part in a row: every `teams`-th entry, from number `rank` on. Idle teams have row -1.
struct Share { Index row; int teams, rank; };

__device__ Share share_of(const Matrix& matrix) {
    constexpr int ROWS = ROWS_PER_BLOCK / MEDIUM_TEAMS;
    int team = threadIdx.x / QUADS;
    Index block = blockIdx.x, medium_blocks = (matrix.mediums + ROWS - 1) / ROWS;
    if (block < matrix.longs) return {matrix.listed[block], ROWS_PER_BLOCK, team};
    if ((block -= matrix.longs) < medium_blocks) {
        Index slot = block * ROWS + team / MEDIUM_TEAMS;
        Index row = slot < matrix.mediums ? matrix.listed[matrix.longs + slot] : -1;
        return {row, MEDIUM_TEAMS, team % MEDIUM_TEAMS};
    }
    Index row = (block - medium_blocks) * ROWS_PER_BLOCK + team;
    bool is_short = row < matrix.rows && matrix.indptr[row + 1] - matrix.indptr[row] <= SHORT_ROW;
    return {is_short ? row : -1, 1, 0};
}

// The sum of w_ij (x_j - origin) over a row, for its team of rank 0. All of a block must call this.
__device__ Quad row_sum(const Matrix& matrix, Share share, const Stored* x, Quad origin) {
    __shared__ Quad parts[THREADS];
    int quad = threadIdx.x % QUADS;
    auto difference = [&](Index entry) { return add(-1, origin, load(x, matrix.indices[entry], quad)); };
    Quad sum = {};
    if (share.row >= 0) {
        Index entry = matrix.indptr[share.row] + share.rank, end = matrix.indptr[share.row + 1];
        // Take four entries at a time, with no branch between their loads, so that the waits overlap.
        for (; entry + 3 * share.teams < end; entry += 4 * share.teams) {
            Quad terms[4];
            FOUR_TIMES(k) terms[k] = difference(entry + k * share.teams);
            FOUR_TIMES(k) sum = add(matrix.weights[entry + k * share.teams], terms[k], sum);
        }
        for (; entry < end; entry += share.teams) sum = add(matrix.weights[entry], difference(entry), sum);
    }
    for (int half = share.teams / 2; half; half /= 2) {
        if (share.rank >= half && share.rank < 2 * half) parts[threadIdx.x] = sum;
        __syncthreads();
        if (share.rank < half) sum = add(1, parts[threadIdx.x + half * QUADS], sum);
    }
    return sum;
}

// out = a (A x - rhs) / divisors + b x + c out, where A = L + diag(potential).
// A null `potential`, `x` or `rhs` is zero, null `divisors` are 1, and `out` is not read if c is 0.
KERNEL laplacian(Matrix matrix, const Real* potential, const Stored* x, const Stored* rhs,
                 const Real* divisors, double a, double b, double c, Real* out) {
    Share share = share_of(matrix);
    int quad = threadIdx.x % QUADS;
    Quad own = {}, residual = {}, rest = {};
    if (x && share.row >= 0) own = load(x, share.row, quad);
    Real shift = potential && share.row >= 0 ? potential[share.row] : 0;
    if (x) residual = add(-shift, own, row_sum(matrix, share, x, own));
    if (share.row < 0 || share.rank) return;
    if (rhs) residual = add(1, load(rhs, share.row, quad), residual);
    if (c != 0) rest = add(c, load(out, share.row, quad), rest);
    Real scale = divisors ? Real(a) / divisors[share.row] : Real(a);
    store(out, share.row, quad, add(-scale, residual, add(b, own, rest)));
}

// out = matrix x + scales base. A null `base` is zero, and null `scales` are 1.
KERNEL transfer(Matrix matrix, const Stored* x, const Stored* base, const Real* scales, Stored* out) {
    Share share = share_of(matrix);
    int quad = threadIdx.x % QUADS;
    Quad sum = row_sum(matrix, share, x, Quad{});
    if (share.row < 0 || share.rank) return;
    if (base) sum = add(scales ? scales[share.row] : 1, load(base, share.row, quad), sum);
    store(out, share.row, quad, sum);
}

// The sum of each row's positive entries, and its potential unless that is null.
KERNEL positive_sums(Matrix matrix, const Real* potential, Real* out) {
    Index row = Index(blockIdx.x) * THREADS + threadIdx.x;
    if (row >= matrix.rows) return;
    Real sum = potential ? potential[row] : 0;
    for (Index entry = matrix.indptr[row]; entry < matrix.indptr[row + 1]; ++entry)
        sum += matrix.weights[entry] > 0 ? matrix.weights[entry] : 0;
    out[row] = sum;
}

// ---------------------------------------------------------------------------- sums over all rows
// Each block writes partial sums of its own, which `add_up` then adds.

// Add the values of a block's threads by lane, into out[0] to out[LANES - 1].
__device__ void add_slices(double value, double* out) {
    __shared__ double parts[THREADS];
    parts[threadIdx.x] = value;
    __syncthreads();
    if (threadIdx.x < LANES) {
        for (int slice = 1; slice < SLICES; ++slice) value += parts[slice * LANES + threadIdx.x];
        out[threadIdx.x] = value;
    }
    __syncthreads();
}

// out[i] = the sum of partials[part][i], with a block for every LANES entries.
KERNEL add_up(const double* partials, Index parts, double* out) {
    double sum = 0;
    for (Index part = threadIdx.x / LANES; part < parts; part += SLICES)
        sum += partials[(part * gridDim.x + blockIdx.x) * LANES + threadIdx.x % LANES];
    add_slices(sum, out + Index(blockIdx.x) * LANES);
}

// For each of `count` panels S: S' image, then S' M x, then 1' M x, as 2 LANES + 1 rows of partial sums.
KERNEL gram(Index rows, const Stored* const* panels, Index count, const Stored* x, const Real* image,
            const Real* masses, double* partials) {
    __shared__ Quad tiles[3][THREADS];
    const Real *left = tiles[0]->at, *images = tiles[1]->at, *weighted = tiles[2]->at;
    const Stored* panel = panels[blockIdx.x % count];
    int quad = threadIdx.x % QUADS, i = threadIdx.x / LANES, j = threadIdx.x % LANES;
    double energy = 0, mass = 0, total = 0;
    for (Index start = blockIdx.x / count * ROWS_PER_BLOCK; start < rows; start += gridDim.x / count * ROWS_PER_BLOCK) {
        Index row = start + threadIdx.x / QUADS;
        tiles[0][threadIdx.x] = row < rows ? load(panel, row, quad) : Quad{};
        tiles[1][threadIdx.x] = row < rows ? load(image, row, quad) : Quad{};
        tiles[2][threadIdx.x] = row < rows ? add(masses[row], load(x, row, quad), Quad{}) : Quad{};
        __syncthreads();
        Real tile_energy = 0, tile_mass = 0, tile_total = 0;
#pragma unroll 16
        for (int t = 0; t < ROWS_PER_BLOCK; ++t) {
            tile_energy += left[t * LANES + i] * images[t * LANES + j];
            tile_mass += left[t * LANES + i] * weighted[t * LANES + j];
            tile_total += weighted[t * LANES + j];
        }
        energy += tile_energy, mass += tile_mass, total += tile_total;
        __syncthreads();
    }
    double* out = partials + Index(blockIdx.x) * (2 * THREADS + LANES) + threadIdx.x;
    out[0] = energy, out[THREADS] = mass;
    if (i == 0) out[2 * THREADS] = total;
}

// r = image - M x diag(values), into `out` unless that is null; partial sums of r' M^-1 r and x' diag(A) x.
KERNEL eigen_residual(Index rows, const Stored* x, const Real* image, const Real* masses,
                      const Real* diagonal, const Real* values, Stored* out, double* partials) {
    Real value = values[threadIdx.x % LANES];
    double square = 0, scale = 0;
    for (Index at = Index(blockIdx.x) * THREADS + threadIdx.x; at < rows * LANES; at += gridDim.x * THREADS) {
        Real own = x[at], mass = masses[at / LANES], r = image[at] - value * (mass * own);
        square += double(r) * (r / mass), scale += double(own) * (diagonal[at / LANES] * own);
        if (out) out[at] = r;
    }
    add_slices(square, partials + 2 * blockIdx.x * LANES);
    add_slices(scale, partials + (2 * blockIdx.x + 1) * LANES);
}

// Partial sums of the inner product of each column of x with that of y.
KERNEL dots(Index rows, const Stored* x, const Stored* y, double* partials) {
    double sum = 0;
    for (Index at = Index(blockIdx.x) * THREADS + threadIdx.x; at < rows * LANES; at += gridDim.x * THREADS)
        sum += double(x[at]) * y[at];
    add_slices(sum, partials + blockIdx.x * LANES);
}

// ---------------------------------------------------------------------------- row by row

// One row of `count` sources times `factor`, whose last row holds the offsets; `width` is in quads.
__device__ Quad combination(Index row, const Stored* const* sources, Index count, const Real* factor,
                            Index width, Index column) {
    const Quad* entry = reinterpret_cast<const Quad*>(factor) + column;
    Quad sum = entry[count * LANES * width];
    for (Index source = 0; source < count; ++source)
#pragma unroll
        for (int quad = 0; quad < QUADS; ++quad) {
            Quad part = load(sources[source], row, quad);
            FOUR_TIMES(k) sum = add(part.at[k], entry[(source * LANES + 4 * quad + k) * width], sum);
        }
    return sum;
}

// targets = sources @ factor + plus. `panels` lists the sources, the targets, and `plus` or nulls.
KERNEL combine(Index rows, Stored* const* panels, Index sources, Index targets, const Real* factor) {
    Index row = blockIdx.x / targets * ROWS_PER_BLOCK + threadIdx.x / QUADS, target = blockIdx.x % targets;
    int quad = threadIdx.x % QUADS;
    if (row >= rows) return;
    Quad sum = combination(row, panels, sources, factor, targets * QUADS, target * QUADS + quad);
    if (const Stored* plus = panels[sources + targets + target]) sum = add(1, load(plus, row, quad), sum);
    store(panels[sources + target], row, quad, sum);
}

// Row order[i] of `out`, which has `columns` columns, is row i of M^(1/2) sources @ factor.
KERNEL export_rows(Index rows, const Stored* const* panels, Index sources, Index targets, const Real* factor,
                   const Real* masses, const unsigned* order, Index columns, Real* out) {
    Index row = blockIdx.x / targets * ROWS_PER_BLOCK + threadIdx.x / QUADS;
    Index column = blockIdx.x % targets * QUADS + threadIdx.x % QUADS;
    if (row >= rows) return;
    Quad sum = combination(row, panels, sources, factor, targets * QUADS, column);
    Real root = sqrt(masses[row]);
    FOUR_TIMES(k) if (4 * column + k < columns) out[order[row] * columns + 4 * column + k] = root * sum.at[k];
}

// Uniform noise over the root of the mass. An entry is a hash of its place (SplitMix64's finaliser).
KERNEL noise(Index rows, Index panel, const Real* masses, Stored* out) {
    Index at = Index(blockIdx.x) * THREADS + threadIdx.x;
    if (at >= rows * LANES) return;
    unsigned long long bits = (panel * rows * LANES + at + 1) * 0x9E3779B97F4A7C15ull;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9ull;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBull;
    out[at] = (Real(bits >> 11) / Real(1ull << 53) - Real(0.5)) / sqrt(masses[at / LANES]);
}
