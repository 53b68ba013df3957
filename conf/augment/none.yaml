# No pseudo-anomalies: the classes are the machines alone.
{}
