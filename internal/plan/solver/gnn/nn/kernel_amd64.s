#include "textflag.h"

// Multiplying and adding apart, and not fused, rounds as the portable code does.
#define ROW(from, low, high) \
	VBROADCASTSS from, Y10 \
	VMULPS Y8, Y10, Y11    \
	VMULPS Y9, Y10, Y12    \
	VADDPS Y11, low, low   \
	VADDPS Y12, high, high

// func tile(c *float32, cStride int, a *float32, rowStride, colStride int, b *float32, bStride, depth int)
TEXT ·tile(SB), NOSPLIT, $0-64
	MOVQ c+0(FP), DI
	MOVQ cStride+8(FP), R8
	MOVQ a+16(FP), SI
	MOVQ rowStride+24(FP), R9
	MOVQ colStride+32(FP), R10
	MOVQ b+40(FP), BX
	MOVQ bStride+48(FP), R11
	MOVQ depth+56(FP), CX
	SHLQ $2, R8
	SHLQ $2, R9
	SHLQ $2, R10
	SHLQ $2, R11
	LEAQ (DI)(R8*2), DX
	LEAQ (R9)(R9*2), AX
	VMOVUPS (DI), Y0
	VMOVUPS 32(DI), Y1
	VMOVUPS (DI)(R8*1), Y2
	VMOVUPS 32(DI)(R8*1), Y3
	VMOVUPS (DX), Y4
	VMOVUPS 32(DX), Y5
	VMOVUPS (DX)(R8*1), Y6
	VMOVUPS 32(DX)(R8*1), Y7

next:
	VMOVUPS (BX), Y8
	VMOVUPS 32(BX), Y9
	ROW((SI), Y0, Y1)
	ROW((SI)(R9*1), Y2, Y3)
	ROW((SI)(R9*2), Y4, Y5)
	ROW((SI)(AX*1), Y6, Y7)
	ADDQ R10, SI
	ADDQ R11, BX
	DECQ CX
	JNZ  next

	VMOVUPS Y0, (DI)
	VMOVUPS Y1, 32(DI)
	VMOVUPS Y2, (DI)(R8*1)
	VMOVUPS Y3, 32(DI)(R8*1)
	VMOVUPS Y4, (DX)
	VMOVUPS Y5, 32(DX)
	VMOVUPS Y6, (DX)(R8*1)
	VMOVUPS Y7, 32(DX)(R8*1)
	VZEROUPPER
	RET

// func addScaledVectors(sum, x *float32, count int, factor float32)
TEXT ·addScaledVectors(SB), NOSPLIT, $0-28
	MOVQ sum+0(FP), DI
	MOVQ x+8(FP), SI
	MOVQ count+16(FP), CX
	VBROADCASTSS factor+24(FP), Y0

next:
	VMULPS  (SI), Y0, Y1
	VADDPS  (DI), Y1, Y1
	VMOVUPS Y1, (DI)
	ADDQ    $32, SI
	ADDQ    $32, DI
	DECQ    CX
	JNZ     next
	VZEROUPPER
	RET

// func gateVectors(d, y *float32, count int)
TEXT ·gateVectors(SB), NOSPLIT, $0-24
	MOVQ   d+0(FP), DI
	MOVQ   y+8(FP), SI
	MOVQ   count+16(FP), CX
	VXORPS Y0, Y0, Y0

next:
	VCMPPS  $1, (SI), Y0, Y1 // 0 < y
	VANDPS  (DI), Y1, Y1
	VMOVUPS Y1, (DI)
	ADDQ    $32, SI
	ADDQ    $32, DI
	DECQ    CX
	JNZ     next
	VZEROUPPER
	RET
