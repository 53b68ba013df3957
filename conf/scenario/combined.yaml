name: combined
faults: ["*"]
