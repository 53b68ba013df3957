"""The saved, usable thing: stages and a head that predict, enroll and watch."""
