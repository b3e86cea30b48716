module picklock

go 1.19
