// The code of every kernel.
#pragma once

#include "posenc/detail/kernels/add_body.hpp"
#include "posenc/detail/kernels/alibi_body.hpp"
#include "posenc/detail/kernels/angle_body.hpp"
#include "posenc/detail/kernels/band_body.hpp"
#include "posenc/detail/kernels/copy_body.hpp"
#include "posenc/detail/kernels/fp8_body.hpp"
#include "posenc/detail/kernels/hadamard_body.hpp"
#include "posenc/detail/kernels/i8_body.hpp"
#include "posenc/detail/kernels/interleave_body.hpp"
#include "posenc/detail/kernels/mix_body.hpp"
#include "posenc/detail/kernels/norm_body.hpp"
#include "posenc/detail/kernels/norm_rotate_body.hpp"
#include "posenc/detail/kernels/q4_0_body.hpp"
#include "posenc/detail/kernels/q8_0_body.hpp"
#include "posenc/detail/kernels/rotate_body.hpp"
