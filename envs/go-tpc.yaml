# The driver of the experiment tpcc. `sum` is Go's checksum of the module, whose own go.sum pins
# all that it imports.
module: github.com/pingcap/go-tpc
version: v1.0.12
sum: h1:dsggDwLlrFIrbA6J2iejyUfJ9hnm139iRSrwOnNxwqA=
