name: belt
faults: ["SB*", "belt*"]
