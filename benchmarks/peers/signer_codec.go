//go:build signer

package main

import (
	"math"
	"time"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
)

// The messages of Issue, from proto/trimtab/certificates/v1/certificates.proto.
type (
	issueRequest struct {
		csr []byte
	}
	issueResponse struct {
		chain, bundle []byte
		renewAfter    time.Duration
	}
	bundle struct {
		epoch                                 uint64
		certificates, digest, signer, lineage string
	}
)

// issueCodec reads an issueRequest and writes an issueResponse.
type issueCodec struct{}

func (issueCodec) Name() string { return "proto" }

func (issueCodec) Unmarshal(data mem.BufferSlice, into any) error {
	for wire := data.Materialize(); len(wire) > 0; {
		number, kind, size := protowire.ConsumeField(wire)
		if size < 0 {
			return protowire.ParseError(size)
		}
		if number == 2 && kind == protowire.BytesType {
			_, _, tagSize := protowire.ConsumeTag(wire)
			into.(*issueRequest).csr, _ = protowire.ConsumeBytes(wire[tagSize:])
		}
		wire = wire[size:]
	}
	return nil
}

func (issueCodec) Marshal(message any) (mem.BufferSlice, error) {
	const framing = 32 // Room for the tags, the lengths and the double.
	response := message.(*issueResponse)
	wire := make([]byte, 0, len(response.chain)+len(response.bundle)+framing)
	wire = appendField(wire, 1, response.chain)
	wire = appendField(wire, 2, response.bundle)
	wire = protowire.AppendTag(wire, 3, protowire.Fixed64Type)
	wire = protowire.AppendFixed64(wire, math.Float64bits(response.renewAfter.Seconds()))
	return mem.BufferSlice{mem.SliceBuffer(wire)}, nil
}

func (b bundle) encode() []byte {
	wire := protowire.AppendVarint(protowire.AppendTag(nil, 1, protowire.VarintType), b.epoch)
	wire = appendField(wire, 2, []byte(b.certificates))
	wire = appendField(wire, 3, []byte(b.digest))
	wire = appendField(wire, 4, []byte(b.signer))
	return appendField(wire, 5, []byte(b.lineage))
}

func appendField(wire []byte, number protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(wire, number, protowire.BytesType), value)
}
