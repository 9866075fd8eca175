<macros>
    <token name="@VERSION_SUFFIX@">0</token>
    <xml name="requirements">
        <requirements>
            <requirement type="package" version="@TOOL_VERSION@">epicast</requirement>
        </requirements>
    </xml>
    <xml name="topics">
        <edam_topics>
            <edam_topic>topic_3173</edam_topic>
        </edam_topics>
    </xml>

    <!-- Names reach the tools unchanged, so every text goes through `quoted`. -->
    <token name="@FUNCTIONS@"><![CDATA[
#import json
#import re
#import shlex
#def quoted($value)
    #return shlex.quote(str($value))
#end def
#def lines($value)
    #return [line.strip() for line in str($value).splitlines() if line.strip()]
#end def
#def phrases($value)
    #return [phrase.strip() for phrase in re.split(r'[,;\n]|\sand\s', str($value)) if phrase.strip()]
#end def
#def words($value)
    #return ' '.join($phrases($value)).split()
#end def
## An element may be named after its file, such as liver_H3K4me3.bw. The first = would end the name.
#def mark_in($element)
    #set $name = str($element.element_identifier)
    #set $found = re.findall(r'(?i)(?<![a-z\d])(H[1-4][AB]?[KRST]\d+(?:me[123]|ac|ph|ub)|H2A\.?Z|ATAC|DNase|FAIRE)', $name)
    #return $found[0] if len($found) == 1 else $name.replace('=', '-')
#end def
## The fields of job.py's `Input` for a dataset, and for what a list of sources has chosen.
#def facts($dataset)
    #set $name = $dataset.unsanitized.name if $dataset.element_identifier == $dataset.name else $dataset.element_identifier
    #set $row = {'path': str($dataset), 'name': str($name), 'build': str($dataset.dbkey)}
    #if $dataset.ext == 'interval'
        #set $columns = ['chromCol', 'startCol', 'endCol', 'nameCol', 'strandCol']
        #set $row['columns'] = [int(dataset.unsanitized.metadata.get(column) or 0) for column in $columns]
    #end if
    #return $row
#end def
#def picked($choice)
    #if $choice.get('dataset')
        #return $facts($choice['dataset'])
    #end if
    #if not ($choice.get('installed') and $choice['installed'].fields.path)
        #return {}
    #end if
    #set $entry = $choice['installed'].fields
    #return {'path': $entry.path, 'name': $entry.name, 'build': $entry.dbkey}
#end def
## A line of the job's list of inputs.
#def listed($option, $row, $cell='', $assay='')
    #return json.dumps(dict($row, option=$option, cell=str($cell), assay=str($assay)))
#end def
    ]]></token>
    <token name="@CACHES@"><![CDATA[
export EPICAST_CACHE="\${EPICAST_CACHE:-\$PWD/cache/epicast}" &&
export NUMBA_CACHE_DIR="\${NUMBA_CACHE_DIR:-\$PWD/cache/numba}" &&
export MPLCONFIGDIR="\${MPLCONFIGDIR:-\$PWD/cache/matplotlib}" &&
export KERAS_HOME="\${KERAS_HOME:-\$PWD/cache/keras}" &&
    ]]></token>
    <xml name="job_files">
        <required_files>
            <include path="job.py"/>
            <include path="epicast_job" type="prefix"/>
        </required_files>
    </xml>

    <!-- Galaxy takes a bedGraph for a BED file, and offers to convert any peaks or reads to a bigWig. -->
    <xml name="only_signal">
        <validator type="expression" message="This holds peaks or reads. Choose a signal track: a bigWig, bedGraph or wig.">value.state != 'ok' or value.ext in ('bigwig', 'bedgraph', 'wig') or value.metadata.columns == 4</validator>
    </xml>
    <xml name="only_unconverted">
        <validator type="expression" message="Choose peaks, aligned reads (BAM), fragments or a signal track.">not getattr(value, 'implicit_conversion', False)</validator>
    </xml>
    <xml name="only_measured">
        <validator type="expression" message="This is a prediction by epicast. Choose data that you measured.">not any(method in str(getattr(value.creating_job, 'tool_id', '')) for method in ('epicast_epitome', 'epicast_ocelot'))</validator>
    </xml>

    <xml name="epitome_paper">
        <citation type="bibtex">@article{morrow2021epitome,
            author = {Morrow, Alyssa Kramer and Hughes, John Weston and Singh, Jahnavi and Joseph, Anthony Douglas and Yosef, Nir},
            title = {Epitome: predicting epigenetic events in novel cell types with multi-cell deep ensemble learning},
            journal = {Nucleic Acids Research}, year = {2021}, volume = {49}, number = {19}, pages = {e110},
            doi = {10.1093/nar/gkab676}}</citation>
    </xml>
    <xml name="ocelot_paper">
        <citation type="bibtex">@article{li2022ocelot,
            author = {Li, Hongyang and Guan, Yuanfang},
            title = {Asymmetric predictive relationships across histone modifications},
            journal = {Nature Machine Intelligence}, year = {2022}, volume = {4}, number = {3}, pages = {288--299},
            doi = {10.1038/s42256-022-00455-x}}</citation>
    </xml>
    <xml name="epitome_citations">
        <citations>
            <expand macro="epitome_paper"/>
        </citations>
    </xml>
    <xml name="ocelot_citations">
        <citations>
            <expand macro="ocelot_paper"/>
        </citations>
    </xml>
    <xml name="other_citations">
        <citations>
            <expand macro="epitome_paper"/>
            <expand macro="ocelot_paper"/>
        </citations>
    </xml>
</macros>
