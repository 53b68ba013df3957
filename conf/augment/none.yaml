# No made-up anomalies: the classes are the machines alone.
{}
