# Included when all stamps are known.


rule write_stamps:
    output:
        stamps.missing(),
    localrule: True
    run:
        stamps.write(output)
