name: joint_bearing
faults: ["JB*", "joint*"]
